"""Train the network that ranks the library of forms for a table."""

from network_job import NetworkJob

from askfit.studies.benchmark.settings import ProposerTraining
from askfit.studies.benchmark.training import train_proposer
from askfit.studies.common.data.corpus import read_counts, read_dataset

with NetworkJob(snakemake) as job:
    corpus, counts = read_dataset(job.input("rows")), read_counts(job.input("counts"))
    settings = ProposerTraining(**job.recipe["proposer"])
    job.finish(*train_proposer(corpus, counts, settings, job.run))
