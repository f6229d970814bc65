"""Measure how many multivariate laws the search recovers, under one condition and effort."""

from job import Job

from askfit.studies.benchmark.multivariate import Condition, all_laws, draw_cases, evaluate_recovery
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe, condition = job.recipe, Condition(*job.recipe["condition"])
    laws = all_laws(job.input() if job.inputs() else None, recipe["generated"], job.seed)
    table = evaluate_recovery(draw_cases(laws, condition, job.seed), float(job.wildcards.effort))
    arm = "engine_spare" if condition.irrelevant_columns else "engine"
    write_table(job.output(), table.assign(arm=arm), recipe)
