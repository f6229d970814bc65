import pandas as pd
from job import Job

from askfit.data.parquet import write_dataset, write_table
from askfit.engine_study.corpus import Draws
from askfit.settings.engine import EngineCorpus
from askfit.settings.quosr import QuosrCorpus

with Job(snakemake) as job:
    draws = Draws(
        EngineCorpus(**job.recipe["corpus"]), QuosrCorpus(**job.recipe["paper"]), job.seed
    )
    counts = pd.DataFrame(draws.counts().most_common(), columns=["target", "count"])
    write_table(job.output("counts"), counts, job.recipe)
    write_dataset(job.output("rows"), draws.rows(job.seed), job.recipe)
