from job import Job

from askfit.data.parquet import read_table
from askfit.figures.quosr_latent import plot_embeddings
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_embeddings(read_table(job.input()))
    save(figure, job.outputs(), job.recipe["dpi"])
