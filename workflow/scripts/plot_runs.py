from job import Job

from askfit.data.parquet import read_table
from askfit.figures.runs import plot_runs
from askfit.figures.style import save

with Job(snakemake) as job:
    save(plot_runs(read_table(job.input())), job.outputs(), job.recipe["dpi"])
