from job import Job

from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.intervals.defaults import evaluate_defaults

with Job(snakemake) as job:
    tables, effort = job.recipe["tables"], job.recipe["effort"]
    write_table(
        job.output(), evaluate_defaults(job.wildcards.arm, tables, effort, job.seed), job.recipe
    )
