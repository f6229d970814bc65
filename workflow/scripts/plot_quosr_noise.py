from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_budgets import plot_under_noise
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_under_noise(read_table(job.input()))
    save(figure, job.outputs(), job.recipe["dpi"])
