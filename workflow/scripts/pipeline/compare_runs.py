"""Write runs.csv, which compares the summaries of all the runs of a preset."""

from pathlib import Path

from job import Job

from askfit.pipeline.comparison import compare_runs
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    folders = {study: list(map(Path, runs)) for study, runs in job.recipe["folders"].items()}
    write_table(job.output(), compare_runs(folders), job.recipe)
