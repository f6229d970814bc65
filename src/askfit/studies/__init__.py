"""This package holds the experiments that the Snakemake pipeline runs.

`quosr` and `srne` each reproduce one paper, `benchmark` evaluates askfit's fitting tool, and
`common` holds the datasets, metrics and statistics that they share. Each stage of the pipeline is a
short script under `workflow/scripts` that calls into this package. `trained` opens the networks
that they train.
"""
