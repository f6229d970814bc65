from network_job import NetworkJob

from askfit.studies.common.data.parquet import write_table
from askfit.studies.pipeline.config import Config
from askfit.studies.pipeline.rehearsal.playing import rehearse_rule

with NetworkJob(snakemake) as job:
    config, folder = Config(**job.recipe["config"]), job.output().parent
    write_table(
        job.output(), rehearse_rule(job.wildcards.rehearsed, config, job.device, folder), {}
    )
