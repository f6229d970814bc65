from pathlib import Path

from job import Job

from askfit.comparison.runs import compare_runs
from askfit.data.parquet import write_table

with Job(snakemake) as job:
    folders = {study: list(map(Path, runs)) for study, runs in job.recipe["folders"].items()}
    write_table(job.output(), compare_runs(folders), job.recipe)
