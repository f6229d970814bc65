from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_arms import plot_ablations
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_ablations(*map(read_table, job.inputs()))
    save(figure, job.outputs(), job.recipe["dpi"])
