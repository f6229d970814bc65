"""Read the repaired method's scores and curves, and write its cases, summary and wall times."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.srne.tables import summarise_repair, tabulate_times, training_times

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    curves = {arm: list(map(read_table, job.inputs(arm))) for arm in cases["arm"].unique()}
    cases_with_pysr = read_table(*job.inputs("cases"), *job.inputs("pysr"))
    times = tabulate_times(cases_with_pysr, training_times(curves))
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_repair(cases), job.recipe)
    write_table(job.output("times"), times, job.recipe)
