from pathlib import Path

from job import Job

from askfit.studies.pipeline.config import Config
from askfit.studies.pipeline.publishing.folder import Published
from askfit.studies.pipeline.publishing.record import make_record, receipts_behind

with Job(snakemake) as job:
    params, recipe = snakemake.params, job.recipe
    receipts = receipts_behind(job.inputs(), Path(params.results))
    record = make_record(receipts, Path(params.workflow), recipe["sha256"])
    files = job.inputs("tables"), job.inputs("figures")
    Published(Path(params.folder)).add(recipe["study"], *files, Config(**recipe["config"]), record)
