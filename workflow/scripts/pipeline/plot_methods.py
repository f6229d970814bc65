"""Draw a researcher's methods beside the studies' arms, from methods_summary.csv."""

from job import Job

from askfit.api.style import save
from askfit.pipeline.method_comparison import plot_methods
from askfit.studies.common.data.corpus import read_table

with Job(snakemake) as job:
    figure = plot_methods(read_table(job.input()), job.recipe["own"], job.recipe["note"])
    save(figure, job.outputs(), job.recipe["dpi"])
