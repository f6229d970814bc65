from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.settings.base import Network, Training
from askfit.srne.pretraining import pretrain

with NetworkJob(snakemake) as job:
    network, curve = pretrain(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        Network(**job.recipe["model"]),
        Training(**job.recipe["training"]),
        job.seed,
        job.device,
        job.resume,
    )
    job.finish(network, curve)
