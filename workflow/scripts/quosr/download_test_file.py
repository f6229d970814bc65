"""Fetch SymbolicGPT's public test file from its URL or the cache, and write a verified copy."""

from job import Job

from askfit.files import write_file
from askfit.pipeline.folders import DOWNLOADS
from askfit.studies.common.data.test_files import download_test_file

with Job(snakemake) as job:
    content = download_test_file(snakemake.resources.url, job.recipe["sha256"], DOWNLOADS)
    write_file(job.output(), content)
