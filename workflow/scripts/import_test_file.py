from job import Job

from askfit.data.parquet import write_dataset
from askfit.quosr.corpus import external_rows

with Job(snakemake) as job:
    write_dataset(job.output(), [external_rows(job.input())], job.recipe)
