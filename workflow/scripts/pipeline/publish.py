from pathlib import Path

from job import Job

from askfit.pipeline.catalogue import shares_tables
from askfit.pipeline.config import Config
from askfit.pipeline.publishing import Published, make_record, receipts_behind

with Job(snakemake) as job:
    params, recipe = snakemake.params, job.recipe
    receipts = receipts_behind(job.inputs(), Path(params.results))
    record = make_record(receipts, Path(params.workflow), recipe["sha256"])
    published, config = Published(Path(params.folder)), Config(**recipe["config"])
    if shares_tables(study := recipe["study"]):
        published.join(study, job.inputs("tables"), config, record)
    else:
        published.publish(study, job.inputs("tables"), config, record)
