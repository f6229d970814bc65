from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.quosr.nesymres import new_nesymres
from askfit.quosr.regressors import train_regressor
from askfit.settings.base import SetNetwork, Training

with NetworkJob(snakemake) as job:
    network = new_nesymres(SetNetwork(**job.recipe["model"]), job.seed, job.device)
    data = read_dataset(*job.inputs("train")), read_dataset(*job.inputs("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, *data, settings, job.seed, job.resume))
