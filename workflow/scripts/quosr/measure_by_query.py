"""Read a query network and datasets of functions, and write them with the network's points."""

from network_job import NetworkJob

from askfit.nets.queries.query_net import QueryNet
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.quosr.corpus import measure
from askfit.studies.quosr.query_training import query_design
from askfit.studies.quosr.settings import QuosrCorpus

with NetworkJob(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    design = query_design(QueryNet.load(job.input("network"), job.device))
    for split in dict(snakemake.output.items()):
        chunks = measure(job.inputs(split), design, corpus, derive_seed(job.seed, split))
        write_dataset(job.output(split), chunks, job.recipe)
