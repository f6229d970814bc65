"""Score the search on simulated tables with one fault of real measurements, such as outliers."""

from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.robustness import evaluate_robustness
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    proposer, recipe = Proposer.load(job.input()), job.recipe
    table = evaluate_robustness(
        job.wildcards.arm, recipe["cases"], proposer, recipe["effort"], job.seed
    )
    write_table(job.output(), table, recipe)
