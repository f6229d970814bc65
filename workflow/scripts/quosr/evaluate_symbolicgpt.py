"""Read a trained SymbolicGPT and a test set, and write each case's scores under both protocols."""

from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.evaluation import evaluate_symbolicgpt
from askfit.studies.quosr.settings import Protocols

with NetworkJob(snakemake) as job:
    table = evaluate_symbolicgpt(
        EquationNet.load(job.input("model"), job.device),
        read_dataset(job.input("cases")),
        Protocols(**job.recipe["protocols"]),
        job.seed,
        shuffled=job.recipe["shuffled"],
    )
    write_table(job.output(), table.assign(**job.labels), job.recipe)
