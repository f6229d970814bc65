from job import Job

from askfit.studies.benchmark.multivariate import Condition, all_laws, draw_cases, evaluate_several
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe, condition = job.recipe, Condition(*job.recipe["condition"])
    laws = all_laws(next(iter(job.inputs()), None), recipe["generated"], job.seed)
    table = evaluate_several(draw_cases(laws, condition, job.seed), float(job.wildcards.effort))
    arm = "engine_spare" if condition.spare else "engine"
    write_table(job.output(), table.assign(arm=arm), recipe)
