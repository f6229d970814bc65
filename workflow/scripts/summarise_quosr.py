from job import Job

from askfit.data.parquet import read_table, read_targets, write_table
from askfit.quosr.tables import mark_seen, summarise_quosr

with Job(snakemake) as job:
    cases = mark_seen(read_table(*job.inputs("cases")), read_targets(*job.inputs("train")))
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_quosr(cases), job.recipe)
