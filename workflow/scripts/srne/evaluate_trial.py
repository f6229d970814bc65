"""Read a trial's kept networks and the test sets, and write scores for cases and for networks."""

from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.common.data.corpus import read_dataset, read_table, write_table
from askfit.studies.srne.evaluation import evaluate_trial

with NetworkJob(snakemake) as job:
    kept, roster = EquationNet.load(job.input("kept"), job.device), read_table(job.input("roster"))
    test_sets = {name: read_dataset(job.input(name)) for name in job.recipe["test_sets"]}
    cases, population = evaluate_trial(kept, roster, test_sets, job.recipe["x_limit"])
    write_table(job.output("cases"), cases.assign(**job.labels), job.recipe)
    write_table(job.output("population"), population.assign(**job.labels), job.recipe)
