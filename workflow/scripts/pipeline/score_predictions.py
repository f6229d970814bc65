from job import Job

from askfit.pipeline.prediction_scores import score_own_formulas
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    cases = read_dataset(job.input("cases"))
    table = score_own_formulas(job.input("formulas"), cases, job.recipe["srne_x_limit"])
    labelled = table.assign(arm=job.wildcards.arm, test_set=job.wildcards.own_set)
    write_table(job.output(), labelled, job.recipe)
