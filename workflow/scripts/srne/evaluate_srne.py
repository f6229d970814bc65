"""Read a pretrained or gradient-control network and the test sets, and write each case's scores."""

from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.evaluation import evaluate_greedy

with NetworkJob(snakemake) as job:
    network = EquationNet.load(job.input("model"), job.device)
    test_sets = {name: read_dataset(job.input(name)) for name in job.recipe["test_sets"]}
    table = evaluate_greedy(network, test_sets, job.recipe["x_limit"])
    # A control is labelled with the generation whose compute it matches.
    if generation := job.recipe["generation"]:
        table["generation"] = generation
    write_table(job.output(), table.assign(**job.labels), job.recipe)
