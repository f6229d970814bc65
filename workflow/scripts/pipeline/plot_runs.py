"""Draw the main scores of a preset's runs side by side, from runs.csv."""

from job import Job

from askfit.api.style import save
from askfit.pipeline.comparison import plot_runs
from askfit.studies.common.data.corpus import read_table

with Job(snakemake) as job:
    save(plot_runs(read_table(job.input())), job.outputs(), job.recipe["dpi"])
