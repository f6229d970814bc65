from network_job import NetworkJob

from askfit.data.experiment import fixed_design
from askfit.data.parquet import read_dataset, write_table
from askfit.nets.equation_net import EquationNet
from askfit.quosr.fewer_points import evaluate_on_fewer_points
from askfit.quosr.query_net import QueryNet

with NetworkJob(snakemake) as job:
    asker = job.inputs("asker") and QueryNet.load(job.input("asker"), job.device)
    table = evaluate_on_fewer_points(
        EquationNet.load(job.input("model"), job.device),
        asker.design if asker else fixed_design(job.wildcards.arm),
        read_dataset(job.input("cases")),
        job.recipe["test"]["fewer_points"],
        job.recipe["x_limit"],
        job.recipe["test"]["nucleus"],
        job.seed,
    )
    write_table(job.output(), table.assign(**job.labels, test_set="generated"), job.recipe)
