from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_budgets import plot_by_points
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_by_points(read_table(job.input()), job.recipe["designs"])
    save(figure, job.outputs(), job.recipe["dpi"])
