import json

import pandas as pd
from job import Job

from askfit.studies.benchmark.baselines import score_peer
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    levels = zip(job.inputs("cases"), job.inputs("formulas"), job.recipe["noise"], strict=True)
    tables = [
        score_peer(read_dataset(cases), json.loads(found.read_text()), job.wildcards.peer, noise)
        for cases, found, noise in levels
    ]
    write_table(job.output(), pd.concat(tables, ignore_index=True), job.recipe)
