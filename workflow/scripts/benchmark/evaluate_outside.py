"""Score the fitting tool on one kind of public problem that the config names."""

from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.public_data import evaluate_public_data
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    proposer = Proposer.load(job.input("proposer"))
    table = evaluate_public_data(job.wildcards.kind, job.input("problems"), proposer, job.seed)
    write_table(job.output(), table, job.recipe)
