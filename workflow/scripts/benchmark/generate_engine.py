"""Draw the library of forms, and the functions on which the proposer is trained."""

import pandas as pd
from job import Job

from askfit.studies.benchmark.corpus import Draws
from askfit.studies.benchmark.settings import EngineCorpus
from askfit.studies.common.data.corpus import write_dataset, write_table
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    settings, paper = EngineCorpus(**job.recipe["corpus"]), QuosrCorpus(**job.recipe["paper"])
    draws = Draws(settings, paper, job.seed)
    counts = pd.DataFrame(draws.counts().most_common(), columns=["target", "count"])
    write_table(job.output("counts"), counts, job.recipe)
    write_dataset(job.output("rows"), draws.rows(job.seed), job.recipe)
