from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_queries import plot_queries
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_queries(read_table(job.input("queries")))
    save(figure, job.outputs(), job.recipe["dpi"])
