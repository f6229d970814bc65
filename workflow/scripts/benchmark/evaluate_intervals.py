"""Measure how often the constants' intervals contain the truth, under one stated error model."""

from job import Job

from askfit.studies.benchmark.coverage import evaluate_intervals
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    table = evaluate_intervals(job.wildcards.arm, job.recipe["tables"], job.seed)
    write_table(job.output(), table, job.recipe)
