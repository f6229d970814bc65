from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.srne.tables import summarise_repair, tabulate_times, training_costs

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    curves = {arm: list(map(read_table, job.inputs(arm))) for arm in cases["arm"].unique()}
    costs = training_costs(curves)
    times = tabulate_times(read_table(*job.inputs("cases"), *job.inputs("pysr")), costs)
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summarise_repair(cases), job.recipe)
    write_table(job.output("times"), times, job.recipe)
