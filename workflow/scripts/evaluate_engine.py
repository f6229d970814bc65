from job import Job

from askfit.data.parquet import read_dataset, write_table
from askfit.engine.proposer import Proposer
from askfit.engine_study.evaluation import evaluate_engine

with Job(snakemake) as job:
    cases, proposer = read_dataset(job.input("cases")), Proposer.load(job.input("proposer"))
    names = job.wildcards
    table = evaluate_engine(cases, proposer, float(names.effort), names.arm == "engine")
    labelled = table.assign(test_set=names.engine_set, noise=float(names.noise))
    write_table(job.output(), labelled, job.recipe)
