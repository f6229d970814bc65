from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.robustness import evaluate_real_noise
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    proposer, recipe = Proposer.load(job.input()), job.recipe
    table = evaluate_real_noise(
        job.wildcards.arm, recipe["cases"], proposer, recipe["effort"], job.seed
    )
    write_table(job.output(), table, recipe)
