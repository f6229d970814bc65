"""Read the benchmark cases, and write their points as JSON files, one for each PySR job."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.scoring import export_cases

with Job(snakemake) as job:
    export_cases(read_dataset(job.input()), job.outputs(), job.seed)
