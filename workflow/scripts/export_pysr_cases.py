from job import Job

from askfit.data.parquet import read_dataset
from askfit.srne.pysr import export_cases

with Job(snakemake) as job:
    export_cases(read_dataset(job.input()), job.outputs(), job.seed)
