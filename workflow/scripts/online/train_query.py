"""Read the training and validation laws, and write a query network and its loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import Query
from askfit.studies.common.data.corpus import read_table
from askfit.studies.online.laws import from_table
from askfit.studies.online.networks import as_corpus
from askfit.studies.quosr.query_training import train_query_net
from askfit.studies.quosr.settings import QuosrCorpus

with NetworkJob(snakemake) as job:
    corpus, query = QuosrCorpus(**job.recipe["corpus"]), Query(**job.recipe["query"])
    shape = int(job.wildcards.variables), job.recipe["points"], corpus.x_limit
    training, validation = (
        as_corpus(from_table(read_table(job.input(split))), *shape, job.seed)
        for split in ("train", "validation")
    )
    # Whether the recipe learns in several variables is a result, so a failure only logs a warning.
    job.finish(*train_query_net(training, validation, corpus, query, job.run, is_ablation=True))
