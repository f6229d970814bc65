from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.settings.base import Training
from askfit.settings.quosr import SymbolicGpt

with NetworkJob(snakemake) as job:
    network = new_symbolicgpt(SymbolicGpt(**job.recipe["model"]), job.seed, job.device)
    data = read_dataset(*job.inputs("train")), read_dataset(*job.inputs("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, *data, settings, job.seed, job.resume))
