"""Read the extras' query networks and test functions, and write their latent variance by step."""

from network_job import NetworkJob

from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.latent import tabulate_variance

with NetworkJob(snakemake) as job:
    arms = {
        arm: [QueryNet.load(path, job.device) for path in job.inputs(arm)]
        for arm in job.recipe["arms"]
    }
    table = tabulate_variance(arms, read_dataset(job.input("cases")), job.seed)
    write_table(job.output(), table, job.recipe)
