from network_job import NetworkJob

from askfit.data.parquet import read_dataset, write_table
from askfit.nets.equation_net import EquationNet
from askfit.quosr.evaluation import evaluate_symbolicgpt
from askfit.settings.quosr import Protocols

with NetworkJob(snakemake) as job:
    table = evaluate_symbolicgpt(
        EquationNet.load(job.input("model"), job.device),
        read_dataset(job.input("cases")),
        Protocols(**job.recipe["protocols"]),
        job.seed,
        shuffled=job.wildcards.arm == "uniform_shuffled",
    )
    write_table(job.output(), table.assign(**job.labels), job.recipe)
