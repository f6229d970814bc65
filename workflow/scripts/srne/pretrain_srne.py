"""Read the training and validation sets, and write one pretrained network and its loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import Network, Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.pretraining import pretrain

with NetworkJob(snakemake) as job:
    network, curve = pretrain(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        Network(**job.recipe["model"]),
        Training(**job.recipe["training"]),
        job.run,
    )
    job.finish(network, curve)
