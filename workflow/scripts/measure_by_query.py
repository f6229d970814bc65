from network_job import NetworkJob

from askfit.data.parquet import write_dataset
from askfit.quosr.datasets import measure
from askfit.quosr.query_net import QueryNet
from askfit.seeds import derive_seed
from askfit.settings.quosr import QuosrCorpus

with NetworkJob(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    design = QueryNet.load(job.input("network"), job.device).design
    for split in dict(snakemake.output.items()):
        chunks = measure(job.inputs(split), design, corpus, derive_seed(job.seed, split))
        write_dataset(job.output(split), chunks, job.recipe)
