"""This package holds the experiments that the Snakemake pipeline runs.

`quosr` and `srne` each reproduce one paper, and `online` takes QUOSR's question to several
variables. `benchmark` evaluates askfit's fitting tool. `common` holds the datasets, metrics and
statistics that they share, and `trained` opens the networks that they train. Each stage of the
pipeline is a short script under `workflow/scripts` that calls into this package.
"""
