from job import Job

from askfit.studies.common.data.parquet import read_dataset
from askfit.studies.srne.evaluation.pysr import export_cases

with Job(snakemake) as job:
    export_cases(read_dataset(job.input()), job.outputs(), job.seed)
