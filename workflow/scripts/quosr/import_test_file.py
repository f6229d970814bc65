from job import Job

from askfit.studies.common.data.external import external_rows
from askfit.studies.common.data.parquet import write_dataset

with Job(snakemake) as job:
    write_dataset(job.output(), [external_rows(job.input())], job.recipe)
