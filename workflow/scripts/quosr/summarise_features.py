"""Read the scores on `features`, and write their summary and how the designs locate a feature."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset, read_table, write_table
from askfit.studies.quosr.tables import summarise_features, tabulate_localisation

with Job(snakemake) as job:
    cases, functions = read_table(*job.inputs("cases")), read_dataset(job.input("functions"))
    localisation = tabulate_localisation(cases, functions, job.recipe["x_limit"])
    write_table(job.output("summary"), summarise_features(cases), job.recipe)
    write_table(job.output("closing_in"), localisation, job.recipe)
