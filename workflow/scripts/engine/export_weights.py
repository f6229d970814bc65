from job import Job

from askfit.api.suggestions import SHIPPED_POLICY
from askfit.engine.search.proposals.proposer import SHIPPED
from askfit.studies.engine.training.shipping import export_weights

with Job(snakemake) as job:
    export_weights({SHIPPED: job.input("proposer"), SHIPPED_POLICY: job.input("policy")})
