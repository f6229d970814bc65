from job import Job

from askfit.data.parquet import read_table, write_table
from askfit.engine.proposer import Proposer
from askfit.engine_study.tables import summarise_engine

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    weights = f"proposer-{Proposer.load(job.input('proposer')).name}"
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_engine(cases, weights), job.recipe)
