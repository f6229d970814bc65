"""Read the query networks and test functions, and write the tables of Figures 4 and 7."""

import pandas as pd
from network_job import NetworkJob

from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.latent import tabulate_agreement, tabulate_embeddings, tabulate_variance

with NetworkJob(snakemake) as job:
    arms = {
        arm: [QueryNet.load(path, job.device) for path in job.inputs(arm)]
        for arm in job.recipe["arms"]
    }
    by_expression = [QueryNet.load(path, job.device) for path in job.inputs("by_expression")]
    pairs = list(zip(arms["query"], by_expression, strict=False))  # The ablation may have fewer.
    cases = read_dataset(job.input("cases"))
    embeddings = tabulate_embeddings(*pairs[0], cases, job.seed)
    rows = [tabulate_variance(arms, cases, job.seed), tabulate_agreement(pairs, cases, job.seed)]
    write_table(job.output("embeddings"), embeddings, job.recipe)
    write_table(job.output("variance"), pd.concat(rows), job.recipe)
