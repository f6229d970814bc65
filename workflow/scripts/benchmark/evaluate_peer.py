"""Score a baseline's formulas for the in-distribution cases, at each level of noise."""

import json

import pandas as pd
from job import Job

from askfit.studies.benchmark.baselines import score_baseline
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    arm = job.wildcards.peer
    levels = zip(job.inputs("cases"), job.inputs("formulas"), job.recipe["noise"], strict=True)
    tables = [
        score_baseline(read_dataset(cases), json.loads(answers.read_text()), arm, noise)
        for cases, answers, noise in levels
    ]
    write_table(job.output(), pd.concat(tables, ignore_index=True), job.recipe)
