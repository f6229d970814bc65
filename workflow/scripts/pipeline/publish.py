"""Read one study's tables, and put them in the published folder with a record of their run."""

from pathlib import Path

from job import Job

from askfit.pipeline.config import Config
from askfit.pipeline.publishing import Published, make_record, receipts_behind

with Job(snakemake) as job:
    params, recipe = snakemake.params, job.recipe
    receipts = receipts_behind(job.inputs(), Path(params.results))
    record = make_record(receipts, Path(params.workflow), recipe["sha256"])
    published = Published(Path(params.folder))
    published.publish(recipe["study"], job.inputs(), Config(**recipe["config"]), record)
