from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.quosr.evaluation import evaluate_on_fewer_points
from askfit.studies.quosr.policies import query_design

with NetworkJob(snakemake) as job:
    asker = job.inputs("asker") and QueryNet.load(job.input("asker"), job.device)
    table = evaluate_on_fewer_points(
        EquationNet.load(job.input("model"), job.device),
        query_design(asker) if asker else fixed_design(job.wildcards.arm),
        read_dataset(job.input("cases")),
        job.recipe["test"]["fewer_points"],
        job.recipe["x_limit"],
        job.recipe["test"]["nucleus"],
        job.seed,
    )
    write_table(job.output(), table.assign(**job.labels, test_set="generated"), job.recipe)
