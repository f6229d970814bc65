"""Read the training corpora, and write how often each benchmark equation occurs in each."""

from job import Job

from askfit.studies.common.data.corpus import read_chunks, write_table
from askfit.studies.srne.baselines import tabulate_overlap

with Job(snakemake) as job:
    corpora = {name: read_chunks(*job.inputs(name)) for name, _ in snakemake.input.items()}
    write_table(job.output(), tabulate_overlap(corpora, job.recipe["x_limit"]), job.recipe)
