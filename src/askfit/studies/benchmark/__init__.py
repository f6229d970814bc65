"""This package trains the network that `askfit fit` uses, and benchmarks the fitting tool.

The Snakemake target `engine` runs it, and its settings are the config's section `engine`.

- `corpus` and `training` build the library of forms and train the network that ranks it.
- `univariate` scores the search in distribution, on functions like those that it was trained on.
  Start reading there.
- `multivariate` and `public_data` score it out of distribution, on physical laws and public tables.
- `robustness` tests it on outliers and unequal errors, and `coverage` tests its intervals.
- `baselines` and `operon` give the same problems to PySR and Operon.
- `tables` and `figures` summarise all of these scores.

The target `srbench` runs the module of that name, with `equality` and `composite_laws`.
"""
