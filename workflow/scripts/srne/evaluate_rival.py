"""Read a neural baseline's network and the benchmark cases, and write each case's scores."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.baselines import NETWORK_CLASSES, evaluate_baseline

with NetworkJob(snakemake) as job:
    network = NETWORK_CLASSES[job.wildcards.arm].load(job.input("model"), job.device)
    cases, x_limit = read_dataset(job.input("cases")), job.recipe["x_limit"]
    table = evaluate_baseline(network, cases, x_limit, job.recipe["search"], job.seed)
    write_table(job.output(), table.assign(arm=job.wildcards.arm), job.recipe)
