"""Read a test file in SymbolicGPT's JSON Lines format, and write it as a dataset."""

from job import Job

from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.common.data.exchange import external_rows

with Job(snakemake) as job:
    write_dataset(job.output(), [external_rows(job.input())], job.recipe)
