"""Stops a workflow that an earlier `askfit init` wrote, whose first import is this name."""

raise SystemExit(
    "This workflow is from an older askfit. Write a new one with `askfit init NEW`, move "
    "config.yaml, slurm/config.yaml and results/ there, and run `snakemake --touch` once."
)
