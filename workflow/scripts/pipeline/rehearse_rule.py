from network_job import NetworkJob

from askfit.pipeline.config import Config
from askfit.pipeline.rehearsal_jobs import rehearse_rule
from askfit.studies.common.data.corpus import write_table

with NetworkJob(snakemake) as job:
    config, folder = Config(**job.recipe["config"]), job.output().parent
    write_table(
        job.output(), rehearse_rule(job.wildcards.rehearsed, config, job.device, folder), {}
    )
