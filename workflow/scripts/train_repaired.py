from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.expr.infix import parse
from askfit.settings.srne import Repair, SrneCorpus
from askfit.srne.repair.training import train_repaired

with NetworkJob(snakemake) as job:
    settings = Repair(**job.recipe["method"]), SrneCorpus(**job.recipe["corpus"])
    withheld = [parse(form) for form in read_dataset(job.input("withheld")).form]
    job.finish(*train_repaired(*settings, withheld, job.seed, job.device, job.resume))
