"""Measure how often the confidence band of a searched formula contains the true curve."""

from job import Job

from askfit.search.univariate.proposer import Proposer
from askfit.studies.benchmark.coverage import evaluate_bands
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    proposer, recipe = Proposer.load(job.input()), job.recipe
    table = evaluate_bands(recipe["tables"], proposer, recipe["effort"], job.seed)
    write_table(job.output(), table, recipe)
