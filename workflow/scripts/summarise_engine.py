from job import Job

from askfit.data.parquet import read_table, write_table
from askfit.engine_study.shipping import checksum_of
from askfit.engine_study.tables import summarise_engine

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    weights = checksum_of(job.input("proposer")), checksum_of(job.input("policy"))
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_engine(cases, *weights), job.recipe)
