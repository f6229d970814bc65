"""Read SymbolicGPT, test functions and any query network, and write the scores on fewer points."""

from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.quosr.evaluation import evaluate_on_fewer_points
from askfit.studies.quosr.query_training import query_design

with NetworkJob(snakemake) as job:
    if job.inputs("design_source"):
        design = query_design(QueryNet.load(job.input("design_source"), job.device))
    else:
        design = fixed_design(job.wildcards.arm)
    table = evaluate_on_fewer_points(
        EquationNet.load(job.input("model"), job.device),
        design,
        read_dataset(job.input("cases")),
        budgets=job.recipe["test"]["fewer_points"],
        x_limit=job.recipe["x_limit"],
        top_p=job.recipe["test"]["nucleus"],
        seed=job.seed,
    )
    write_table(job.output(), table.assign(**job.labels, test_set="generated"), job.recipe)
