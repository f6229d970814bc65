from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_examples import plot_queries
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_queries(read_table(job.input()))
    save(figure, job.outputs(), job.recipe["dpi"])
