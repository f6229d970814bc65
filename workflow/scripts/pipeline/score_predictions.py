from job import Job

from askfit.studies.common.data.parquet import read_dataset, write_table
from askfit.studies.pipeline.comparison.own_method import score_own_formulas

with Job(snakemake) as job:
    cases = read_dataset(job.input("cases"))
    table = score_own_formulas(job.input("formulas"), cases, job.recipe["srne_x_limit"])
    labelled = table.assign(arm=job.wildcards.arm, test_set=job.wildcards.own_set)
    write_table(job.output(), labelled, job.recipe)
