"""Read a trained NeSymReS and a test set, and write the scores of each case."""

from network_job import NetworkJob

from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.evaluation import evaluate_nesymres

with NetworkJob(snakemake) as job:
    network = SetTransformerNet.load(job.input("model"), job.device)
    cases = read_dataset(job.input("cases"))
    table = evaluate_nesymres(network, cases, **job.recipe["search"], seed=job.seed)
    write_table(job.output(), table.assign(**job.labels), job.recipe)
