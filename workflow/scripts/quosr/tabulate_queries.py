"""Read each design's test set, and write a table of where the designs measure."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.tables import tabulate_queries

with Job(snakemake) as job:
    datasets = {design: read_dataset(job.input(design)) for design, _ in snakemake.input.items()}
    write_table(job.output(), tabulate_queries(datasets, job.recipe["x_limit"]), job.recipe)
