from job import Job

from askfit.files import write_file
from askfit.studies.common.data.download import download_test_file
from askfit.studies.pipeline.folders import DOWNLOADS

with Job(snakemake) as job:
    content = download_test_file(snakemake.resources.url, job.recipe["sha256"], DOWNLOADS)
    write_file(job.output(), content)
