from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_examples import plot_failures
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_failures(read_table(job.input("failures")))
    save(figure, job.outputs(), job.recipe["dpi"])
