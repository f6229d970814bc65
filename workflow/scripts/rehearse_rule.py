from network_job import NetworkJob

from askfit.data.parquet import write_table
from askfit.rehearsal.playing import rehearse_rule
from askfit.settings.config import Config

with NetworkJob(snakemake) as job:
    config, folder = Config(**job.recipe["config"]), job.output().parent
    write_table(
        job.output(), rehearse_rule(job.wildcards.rehearsed, config, job.device, folder), {}
    )
