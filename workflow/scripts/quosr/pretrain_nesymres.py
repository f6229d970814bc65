"""Read the training and validation sets, and write a pretrained NeSymReS and its loss curve."""

from network_job import NetworkJob

from askfit.nets.equations.set_transformer import new_nesymres
from askfit.nets.settings import SetNetwork, Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.quosr.regressors import train_regressor

with NetworkJob(snakemake) as job:
    network = new_nesymres(SetNetwork(**job.recipe["model"]), job.run)
    training = read_dataset(*job.inputs("train"))
    validation = read_dataset(*job.inputs("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, training, validation, settings, job.run))
