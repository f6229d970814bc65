"""Gather the scores of the tests by SRBench's rules, and summarise them with intervals."""

from job import Job

from askfit.studies.benchmark.srbench import summarise_srbench
from askfit.studies.common.data.corpus import read_table, write_table

with Job(snakemake) as job:
    write_table(job.output(), summarise_srbench(read_table(*job.inputs())), job.recipe)
