from job import Job

from askfit.files import write_file
from askfit.studies.common.data.parquet import read_dataset
from askfit.studies.pipeline.comparison.own_method import tabulate_points

with Job(snakemake) as job:
    # With every digit: a table's six would hide whether a fit is exact.
    write_file(job.output(), tabulate_points(read_dataset(job.input())).to_csv(index=False))
