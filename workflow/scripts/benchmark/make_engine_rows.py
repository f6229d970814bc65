"""Read the in-distribution test functions from the user's file, or else generate them."""

from job import Job

from askfit.studies.benchmark.univariate import generated_rows
from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.common.data.exchange import external_rows
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    if job.inputs():
        rows = external_rows(job.input(), own_x=True)
    else:
        rows = generated_rows(QuosrCorpus(**job.recipe["corpus"]), job.seed, job.recipe["size"])
    write_dataset(job.output(), [rows], job.recipe)
