from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_examples import plot_stages
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_stages(read_table(job.input("stages")))
    save(figure, job.outputs(), job.recipe["dpi"])
