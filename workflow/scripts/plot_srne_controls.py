from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_arms import plot_controls
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_controls(read_table(job.input("summary")))
    save(figure, job.outputs(), job.recipe["dpi"])
