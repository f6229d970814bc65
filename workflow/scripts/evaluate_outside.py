from job import Job

from askfit.data.parquet import write_table
from askfit.engine.proposer import Proposer
from askfit.engine_study.outside.evaluation import evaluate_outside

with Job(snakemake) as job:
    proposer = Proposer.load(job.input("proposer"))
    table = evaluate_outside(job.wildcards.kind, job.input("problems"), proposer, job.seed)
    write_table(job.output(), table, job.recipe)
