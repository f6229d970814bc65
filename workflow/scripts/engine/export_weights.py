from job import Job

from askfit.engine.search.proposals.proposer import WEIGHTS
from askfit.studies.engine.training.shipping import export_weights

with Job(snakemake) as job:
    names = "proposer", "policy", "adaptive"
    export_weights({WEIGHTS / f"{name}.safetensors": job.input(name) for name in names})
