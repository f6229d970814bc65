from network_job import NetworkJob

from askfit.data.parquet import read_counts, read_dataset
from askfit.engine_study.training import train_proposer
from askfit.settings.engine import ProposerTraining

with NetworkJob(snakemake) as job:
    corpus, counts = read_dataset(job.input("rows")), read_counts(job.input("counts"))
    settings = ProposerTraining(**job.recipe["proposer"])
    job.finish(*train_proposer(corpus, counts, settings, job.seed, job.device, job.resume))
