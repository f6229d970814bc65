from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.nets.equation_net import EquationNet
from askfit.quosr.regressors import train_regressor
from askfit.settings.base import Training

with NetworkJob(snakemake) as job:
    network = EquationNet.load(job.input("model"), job.device)
    data = read_dataset(job.input("train")), read_dataset(job.input("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, *data, settings, job.seed, job.resume))
