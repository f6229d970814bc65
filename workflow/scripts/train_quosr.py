from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.quosr.query_training import train_query_net
from askfit.settings.quosr import Query, QuosrCorpus

with NetworkJob(snakemake) as job:
    network, curve = train_query_net(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        QuosrCorpus(**job.recipe["corpus"]),
        Query(**job.recipe["query"]),
        job.seed,
        job.device,
        job.resume,
    )
    job.finish(network, curve)
