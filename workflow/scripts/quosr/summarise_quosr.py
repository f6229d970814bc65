import pandas as pd
from job import Job

from askfit.studies.common.data.parquet import read_counts, read_table, write_table
from askfit.studies.quosr.tables.summary import mark_seen, summarise_quosr

with Job(snakemake) as job:
    scored = read_table(*job.inputs("cases"), *job.inputs("unguarded"))
    cases = mark_seen(scored, read_counts(job.input("counts")))
    summary = pd.concat([summarise_quosr(cases), *map(read_table, job.inputs("extras"))])
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summary, job.recipe)
