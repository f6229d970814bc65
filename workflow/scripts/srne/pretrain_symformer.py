from network_job import NetworkJob

from askfit.nets.settings import SymformerNetwork, Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.symformer import train_symformer

with NetworkJob(snakemake) as job:
    data = read_dataset(*job.inputs("train")), read_dataset(*job.inputs("validation"))
    settings = SymformerNetwork(**job.recipe["model"]), Training(**job.recipe["training"])
    job.finish(*train_symformer(*data, *settings, job.run))
