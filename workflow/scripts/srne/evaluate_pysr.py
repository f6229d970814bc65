"""Read the benchmark cases and PySR's formulas for them, and write each case's scores."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.scoring import score_formulas

with Job(snakemake) as job:
    cases = read_dataset(job.input("cases"))
    table = score_formulas(cases, job.inputs("formulas"), job.recipe["x_limit"])
    write_table(job.output(), table, job.recipe)
