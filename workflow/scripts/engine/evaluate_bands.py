from job import Job

from askfit.engine.search.proposals.proposer import Proposer
from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.intervals.evaluation import evaluate_bands

with Job(snakemake) as job:
    proposer, recipe = Proposer.load(job.input()), job.recipe
    table = evaluate_bands(recipe["tables"], proposer, recipe["effort"], job.seed)
    write_table(job.output(), table, recipe)
