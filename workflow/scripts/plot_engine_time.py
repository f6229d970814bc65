from job import Job

from askfit.data.parquet import read_table
from askfit.figures.engine_scores import plot_accuracy_against_time
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_accuracy_against_time(read_table(job.input()))
    save(figure, job.outputs(), job.recipe["dpi"])
