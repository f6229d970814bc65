from job import Job

from askfit.engine.search.proposals.proposer import Proposer
from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.outside.evaluation import evaluate_outside

with Job(snakemake) as job:
    proposer = Proposer.load(job.input("proposer"))
    table = evaluate_outside(job.wildcards.kind, job.input("problems"), proposer, job.seed)
    write_table(job.output(), table, job.recipe)
