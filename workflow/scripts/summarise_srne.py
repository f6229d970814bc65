import pandas as pd
from job import Job

from askfit.data.parquet import read_table, write_table
from askfit.srne.tables import summarise_history, summarise_srne, tabulate_times

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    pretraining, history = (
        pd.concat(
            [read_table(path).assign(seed=seed) for seed, path in enumerate(job.inputs(stage))],
            ignore_index=True,
        )
        for stage in ("pretraining", "evolution")
    )
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_srne(cases), job.recipe)
    write_table(job.output("history"), summarise_history(history), job.recipe)
    write_table(job.output("times"), tabulate_times(cases, pretraining, history), job.recipe)
