from job import Job

from askfit.engine.search.proposals.proposer import Proposer
from askfit.studies.common.data.parquet import read_dataset, write_table
from askfit.studies.engine.evaluation.search import evaluate_engine

with Job(snakemake) as job:
    cases, proposer = read_dataset(job.input("cases")), Proposer.load(job.input("proposer"))
    names = job.wildcards
    table = evaluate_engine(cases, proposer, float(names.effort), names.arm == "engine")
    labelled = table.assign(test_set=names.engine_set, noise=float(names.noise))
    write_table(job.output(), labelled, job.recipe)
