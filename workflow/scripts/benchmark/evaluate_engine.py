from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.univariate import evaluate_engine
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    cases, proposer = read_dataset(job.input("cases")), Proposer.load(job.input("proposer"))
    names = job.wildcards
    table = evaluate_engine(cases, proposer, float(names.effort), names.arm == "engine")
    labelled = table.assign(test_set=names.engine_set, noise=float(names.noise))
    write_table(job.output(), labelled, job.recipe)
