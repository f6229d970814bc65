from network_job import NetworkJob

from askfit.expr.parser import parse
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.repaired_training import train_repaired
from askfit.studies.srne.settings import Repair, SrneCorpus

with NetworkJob(snakemake) as job:
    settings = Repair(**job.recipe["method"]), SrneCorpus(**job.recipe["corpus"])
    withheld = [parse(form) for form in read_dataset(job.input("withheld")).form]
    job.finish(*train_repaired(*settings, withheld, job.run))
