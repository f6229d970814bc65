from job import Job

from askfit.engine.search.proposals.proposer import Proposer
from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.evaluation.real_noise import evaluate_real_noise

with Job(snakemake) as job:
    proposer, recipe = Proposer.load(job.input()), job.recipe
    table = evaluate_real_noise(
        job.wildcards.arm, recipe["cases"], proposer, recipe["effort"], job.seed
    )
    write_table(job.output(), table, recipe)
