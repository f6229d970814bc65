from job import Job

from askfit.studies.common.data.external import external_rows
from askfit.studies.common.data.parquet import write_dataset
from askfit.studies.engine.evaluation.cases import generated_rows
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    if job.inputs():
        rows = external_rows(job.input(), own_x=True)
    else:
        rows = generated_rows(QuosrCorpus(**job.recipe["corpus"]), job.seed, job.recipe["size"])
    write_dataset(job.output(), [rows], job.recipe)
