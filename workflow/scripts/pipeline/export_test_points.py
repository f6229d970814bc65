from job import Job

from askfit.files import write_file
from askfit.pipeline.prediction_scores import tabulate_points
from askfit.studies.common.data.corpus import read_dataset

with Job(snakemake) as job:
    # With every digit: a table's six would hide whether a fit is exact.
    write_file(job.output(), tabulate_points(read_dataset(job.input())).to_csv(index=False))
