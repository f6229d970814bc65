from job import Job

from askfit.data.parquet import read_table
from askfit.figures.engine_scores import plot_designs
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_designs(read_table(job.input()))
    save(figure, job.outputs(), job.recipe["dpi"])
