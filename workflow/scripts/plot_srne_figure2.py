from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_losses import plot_validity
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_validity(read_table(job.input("history")))
    save(figure, job.outputs(), job.recipe["dpi"])
