from job import Job

from askfit.data.external import external_rows
from askfit.data.parquet import write_dataset

with Job(snakemake) as job:
    write_dataset(job.output(), [external_rows(job.input())], job.recipe)
