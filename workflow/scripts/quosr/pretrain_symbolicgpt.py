"""Read the training and validation sets, and write a pretrained SymbolicGPT and its loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.quosr.settings import SymbolicGpt

with NetworkJob(snakemake) as job:
    network = new_symbolicgpt(SymbolicGpt(**job.recipe["model"]), job.run)
    training = read_dataset(*job.inputs("train"))
    validation = read_dataset(*job.inputs("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, training, validation, settings, job.run))
