"""Read the equations to withhold, and write a network of the repaired method and its curve."""

from network_job import NetworkJob

from askfit.expr.parser import parse
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.repaired_training import train_repaired
from askfit.studies.srne.settings import Repair, SrneCorpus

with NetworkJob(snakemake) as job:
    settings, corpus = Repair(**job.recipe["method"]), SrneCorpus(**job.recipe["corpus"])
    withheld = [parse(form) for form in read_dataset(job.input("withheld")).form]
    network, curve = train_repaired(settings, corpus, withheld, job.run)
    job.finish(network, curve)
