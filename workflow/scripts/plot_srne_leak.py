from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_leak import plot_leak
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_leak(read_table(job.input("summary")))
    save(figure, job.outputs(), job.recipe["dpi"])
