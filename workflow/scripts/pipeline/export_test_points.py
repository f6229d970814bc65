"""Export a test set's points as CSV, for a user to run their own method on."""

from job import Job

from askfit.files import write_file
from askfit.pipeline.prediction_scores import tabulate_points
from askfit.studies.common.data.corpus import read_dataset

with Job(snakemake) as job:
    # `write_table` keeps six digits, which would hide whether a fit is exact. This keeps them all.
    write_file(job.output(), tabulate_points(read_dataset(job.input())).to_csv(index=False))
