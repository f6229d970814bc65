"""Read the training and validation laws, and write askfit's query policy and its loss curve."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_table
from askfit.studies.online.laws import from_table
from askfit.studies.online.policy import train_error_policy
from askfit.studies.quosr.settings import Adaptive

with NetworkJob(snakemake) as job:
    splits = (from_table(read_table(job.input(split))) for split in ("train", "validation"))
    condition, settings = (job.recipe["points"], job.recipe["noise"]), job.recipe["policy"]
    job.finish(*train_error_policy(*splits, *condition, Adaptive(**settings), job.run))
