"""Read the arms' scores, curves and last populations, and write the SRNE study's tables."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.srne.tables import concat_summaries, rows_of_target, tabulate_study

with Job(snakemake) as job:
    tables = tabulate_study(
        cases=read_table(*job.inputs("cases")),
        curves={arm: list(map(read_table, job.inputs(arm))) for arm in job.recipe["evolved"]},
        pretraining_curves=list(map(read_table, job.inputs("pretrained"))),
        populations=read_table(*job.inputs("populations")),
        x_limit=job.recipe["x_limit"],
    )
    if target := job.recipe["target"]:
        tables = {name: rows_of_target(table, target) for name, table in tables.items()}
    other_summaries = map(read_table, job.inputs("summaries"))
    tables["summary"] = concat_summaries([tables["summary"], *other_summaries])
    for name, _ in snakemake.output.items():
        write_table(job.output(name), tables[name], job.recipe)
