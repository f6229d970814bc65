"""Read a test set and the skeleton counts, and write the scores of the two control regressors."""

from job import Job

from askfit.studies.common.data.corpus import read_counts, read_dataset, write_table
from askfit.studies.quosr.library import evaluate_controls
from askfit.studies.quosr.settings import Controls

with Job(snakemake) as job:
    cases, counts = read_dataset(job.input("cases")), read_counts(job.input("counts"))
    table = evaluate_controls(cases, counts, Controls(**job.recipe["controls"]), job.seed)
    write_table(job.output(), table.assign(**job.labels), job.recipe)
