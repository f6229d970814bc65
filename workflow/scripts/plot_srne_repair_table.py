from job import Job

from askfit.data.parquet import read_table
from askfit.figures.srne_tables import plot_repair_beside_pysr
from askfit.figures.style import save

with Job(snakemake) as job:
    figure = plot_repair_beside_pysr(*map(read_table, job.inputs()))
    save(figure, job.outputs(), job.recipe["dpi"])
