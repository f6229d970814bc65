"""Measure how often the search prints the true law, at one level of noise."""

from job import Job

from askfit.studies.benchmark.srbench import evaluate_laws, law_tables
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe, folder = job.recipe, next(iter(job.inputs("suites")), None)
    sizes = recipe["suites"], recipe["composite"], recipe["rows"]
    tables = law_tables(folder, *sizes, float(job.wildcards.noise), job.seed)
    write_table(job.output(), evaluate_laws(tables, recipe["effort"]), recipe)
