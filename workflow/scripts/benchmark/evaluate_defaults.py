"""Measure the coverage of intervals under one kind of noise that the fit is not told about."""

from job import Job

from askfit.studies.benchmark.coverage import evaluate_defaults
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    tables, effort = job.recipe["tables"], job.recipe["effort"]
    table = evaluate_defaults(job.wildcards.arm, tables, effort, job.seed)
    write_table(job.output(), table, job.recipe)
