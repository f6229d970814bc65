"""Read the scores and curves of `srne_pareto`'s variants, and write their summary and history."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.srne.tables import summarise_history, summarise_variants

with Job(snakemake) as job:
    cases = read_table(*job.inputs("cases"))
    curves = {arm: list(map(read_table, job.inputs(arm))) for arm in cases["arm"].unique()}
    write_table(job.output("summary"), summarise_variants(cases, curves), job.recipe)
    write_table(job.output("history"), summarise_history(curves), job.recipe)
