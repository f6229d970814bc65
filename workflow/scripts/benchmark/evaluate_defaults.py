from job import Job

from askfit.studies.benchmark.coverage import evaluate_defaults
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    tables, effort = job.recipe["tables"], job.recipe["effort"]
    write_table(
        job.output(), evaluate_defaults(job.wildcards.arm, tables, effort, job.seed), job.recipe
    )
