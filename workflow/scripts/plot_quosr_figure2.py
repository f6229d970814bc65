from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_scores import plot_scores
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_scores(read_table(job.input()), job.recipe["designs"])
    save(figure, job.outputs(), job.recipe["dpi"])
