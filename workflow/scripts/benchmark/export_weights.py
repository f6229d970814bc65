"""Copy the four trained networks into the package, in place of the shipped ones."""

from job import Job

from askfit.search.univariate.proposer import WEIGHTS
from askfit.studies.benchmark.training import export_weights

with Job(snakemake) as job:
    names = "proposer", "policy", "adaptive", "error_policy"
    export_weights({WEIGHTS / f"{name}.safetensors": job.input(name) for name in names})
