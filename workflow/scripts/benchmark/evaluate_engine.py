"""Score the search on the in-distribution cases, at one level of noise and of effort."""

from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.univariate import evaluate_engine
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    cases, proposer = read_dataset(job.input("cases")), Proposer.load(job.input("proposer"))
    effort, noise = float(job.wildcards.effort), float(job.wildcards.noise)
    table = evaluate_engine(cases, proposer, effort, use_network=job.wildcards.arm == "engine")
    labelled = table.assign(test_set=job.wildcards.engine_set, noise=noise)
    write_table(job.output(), labelled, job.recipe)
