from job import Job

from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.several.cases import Condition, all_laws, draw_cases
from askfit.studies.engine.several.evaluation import evaluate_several

with Job(snakemake) as job:
    recipe, condition = job.recipe, Condition(*job.recipe["condition"])
    laws = all_laws(next(iter(job.inputs()), None), recipe["generated"], job.seed)
    table = evaluate_several(draw_cases(laws, condition, job.seed), float(job.wildcards.effort))
    arm = "engine_spare" if condition.spare else "engine"
    write_table(job.output(), table.assign(arm=arm), recipe)
