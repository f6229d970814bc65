"""Read a researcher's file of test equations, and write the cases that are sampled from them."""

from job import Job

from askfit.pipeline.predictions import read_equations
from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.srne.own_equations import sample_equations
from askfit.studies.srne.settings import SrneCorpus

with Job(snakemake) as job:
    equations, corpus = read_equations(job.input()), SrneCorpus(**job.recipe["corpus"])
    cases = sample_equations(equations, corpus, job.recipe["samples"], job.seed)
    write_dataset(job.output(), [cases], job.recipe)
