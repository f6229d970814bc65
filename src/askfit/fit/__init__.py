"""This package takes a table of measurements to a fitted formula with intervals and notes.

Start at `fitting.fit`, which runs these steps:

1. `selection` chooses the error model and, with `outliers`, the rows to exclude. It drives either
   a search from `askfit.search` or the fit of a user-specified formula from `parametric`.
2. `postprocessing` refits the best candidates in the user's units, and rounds their constants.
3. `intervals` adds standard errors, confidence intervals and bands.

`proportions` adapts the search to counts out of trials, and `orthogonal` allows for errors in x.
`options` holds what the user asked for, and `model` and `result` hold what comes back. `groups`
fits one formula to several groups of rows, and `comparing` ranks several formulas.
"""
