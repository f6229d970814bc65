"""Read SymbolicGPT's corpus, and write the trained Symformer baseline and its loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import SymformerNetwork, Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.symformer import train_symformer

with NetworkJob(snakemake) as job:
    network, curve = train_symformer(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        SymformerNetwork(**job.recipe["model"]),
        Training(**job.recipe["training"]),
        job.run,
    )
    job.finish(network, curve)
