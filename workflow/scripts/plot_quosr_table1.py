from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_tables import plot_ablations
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_ablations(read_table(job.input()), dict(job.recipe["variants"]))
    save(figure, job.outputs(), job.recipe["dpi"])
