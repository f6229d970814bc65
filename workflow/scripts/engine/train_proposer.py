from network_job import NetworkJob

from askfit.studies.common.data.parquet import read_counts, read_dataset
from askfit.studies.engine.settings import ProposerTraining
from askfit.studies.engine.training.proposer import train_proposer

with NetworkJob(snakemake) as job:
    corpus, counts = read_dataset(job.input("rows")), read_counts(job.input("counts"))
    settings = ProposerTraining(**job.recipe["proposer"])
    job.finish(*train_proposer(corpus, counts, settings, job.run))
