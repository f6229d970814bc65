from functools import partial

from network_job import NetworkJob

from askfit.data.parquet import write_dataset
from askfit.quosr.datasets import measure
from askfit.quosr.query_net import QueryNet
from askfit.quosr.query_training import query_design
from askfit.seeds import derive_seed
from askfit.settings.quosr import QuosrCorpus

with NetworkJob(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    policy = partial(
        query_design, QueryNet.load(job.input("network"), job.device), job.recipe["step"]
    )
    for split in dict(snakemake.output.items()):
        chunks = measure(job.inputs(split), "uniform", corpus, derive_seed(job.seed, split), policy)
        write_dataset(job.output(split), chunks, job.recipe)
