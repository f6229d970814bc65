"""Read the pretrained NeSymReS and one design's datasets, and write the fine-tuned network."""

from network_job import NetworkJob

from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.settings import Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.quosr.regressors import train_regressor

with NetworkJob(snakemake) as job:
    network = SetTransformerNet.load(job.input("model"), job.device)
    training, validation = read_dataset(job.input("train")), read_dataset(job.input("validation"))
    settings = Training(**job.recipe["training"])
    curve = train_regressor(network, training, validation, settings, job.run, fine_tuning=True)
    job.finish(network, curve)
