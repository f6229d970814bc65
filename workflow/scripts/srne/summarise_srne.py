"""Read the arms' scores, curves and last populations, and write the SRNE study's tables."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.srne.tables import rows_of_target, tabulate_study

with Job(snakemake) as job:
    tables = tabulate_study(
        cases=read_table(*job.inputs("cases")),
        curves={arm: list(map(read_table, job.inputs(arm))) for arm in job.recipe["evolved"]},
        pretraining_curves=list(map(read_table, job.inputs("pretrained"))),
        populations=read_table(*job.inputs("populations")),
        x_limit=job.recipe["x_limit"],
    )
    for name, _ in snakemake.output.items():
        write_table(
            job.output(name), rows_of_target(tables[name], job.recipe["target"]), job.recipe
        )
