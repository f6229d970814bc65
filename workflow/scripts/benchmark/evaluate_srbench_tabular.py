"""Score the search and two usual regressors on a folder of tables that have no law."""

from job import Job

from askfit.studies.benchmark.srbench import evaluate_tabular
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    scores = evaluate_tabular(job.input(), job.recipe["splits"], job.recipe["effort"], job.seed)
    write_table(job.output(), scores, job.recipe)
