from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_table import plot_comparison
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_comparison(read_table(job.input("summary")), read_table(job.input("times")))
    save(figure, job.outputs(), job.recipe["dpi"])
