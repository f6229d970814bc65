from job import Job

from askfit.comparison.own_method import tabulate_points
from askfit.data.parquet import read_dataset
from askfit.files import write_text

with Job(snakemake) as job:
    # With every digit: a table's six would hide whether a fit is exact.
    write_text(job.output(), tabulate_points(read_dataset(job.input())).to_csv(index=False))
