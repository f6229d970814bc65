"""Read the training and validation functions, and write a query network and its loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import Query
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.quosr.query_training import train_query_net
from askfit.studies.quosr.settings import QuosrCorpus

with NetworkJob(snakemake) as job:
    network, curve = train_query_net(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        QuosrCorpus(**job.recipe["corpus"]),
        Query(**job.recipe["query"]),
        job.run,
        is_ablation=job.wildcards.get("design", "query") != "query",
    )
    job.finish(network, curve)
