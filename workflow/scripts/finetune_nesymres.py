from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.nets.set_transformer import SetTransformerNet
from askfit.quosr.regressors import train_regressor
from askfit.settings.base import Training

with NetworkJob(snakemake) as job:
    network = SetTransformerNet.load(job.input("model"), job.device)
    data = read_dataset(job.input("train")), read_dataset(job.input("validation"))
    settings = Training(**job.recipe["training"])
    job.finish(network, train_regressor(network, *data, settings, job.seed, job.resume))
