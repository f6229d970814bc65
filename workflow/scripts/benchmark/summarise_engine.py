"""Gather the scores of every case in the benchmark, and summarise them with intervals."""

from job import Job

from askfit.studies.benchmark.tables import summarise_engine
from askfit.studies.benchmark.training import checksum_of
from askfit.studies.common.data.corpus import read_table, write_table

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    proposer, policy = checksum_of(job.input("proposer")), checksum_of(job.input("policy"))
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_engine(cases, proposer, policy), job.recipe)
