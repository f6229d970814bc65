from job import Job

from askfit.data.external import external_rows
from askfit.data.parquet import write_dataset
from askfit.engine_study.cases import generated_rows
from askfit.settings.quosr import QuosrCorpus

with Job(snakemake) as job:
    if job.inputs():
        rows = external_rows(job.input(), own_x=True)
    else:
        rows = generated_rows(QuosrCorpus(**job.recipe["corpus"]), job.seed, job.recipe["size"])
    write_dataset(job.output(), [rows], job.recipe)
