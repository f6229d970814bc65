"""Read a network of the repaired method and the test sets, and write each case's scores."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.repaired_evaluation import evaluate_repaired
from askfit.studies.srne.repaired_training import NETWORK_CLASSES
from askfit.studies.srne.settings import Sampling

with NetworkJob(snakemake) as job:
    network = NETWORK_CLASSES[job.recipe["encoder"]].load(job.input("model"), job.device)
    test_sets = {name: read_dataset(job.input(name)) for name in job.recipe["test_sets"]}
    sampling = Sampling(**job.recipe["sampling"])
    table = evaluate_repaired(network, test_sets, job.recipe["x_limit"], sampling, job.seed)
    write_table(job.output(), table.assign(**job.labels), job.recipe)
