from pathlib import Path

from job import Job

from askfit.studies.common.data.parquet import write_table
from askfit.studies.pipeline.comparison.runs import compare_runs

with Job(snakemake) as job:
    folders = {study: list(map(Path, runs)) for study, runs in job.recipe["folders"].items()}
    write_table(job.output(), compare_runs(folders), job.recipe)
