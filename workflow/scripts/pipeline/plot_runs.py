from job import Job

from askfit.api.style import save
from askfit.studies.common.data.parquet import read_table
from askfit.studies.pipeline.comparison.figure import plot_runs

with Job(snakemake) as job:
    save(plot_runs(read_table(job.input())), job.outputs(), job.recipe["dpi"])
