"""With a peer's formulas as an input, scores them. Otherwise writes the points that it gets."""

import json

from job import Job

from askfit.files import write_file
from askfit.seeds import derive_seed
from askfit.studies.benchmark.baselines import exported, problems_of, score_fronts
from askfit.studies.benchmark.multivariate import Condition, all_laws, draw_cases
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe = job.recipe
    files = {key: path for key in ("several", "formulas", "nist") for path in job.inputs(key)}
    laws = all_laws(files.get("several"), recipe["generated"], job.seed)
    several = [draw_cases(laws, Condition(*one), job.seed) for one in recipe["conditions"]]
    problems = problems_of(several, files, derive_seed(recipe["base_seed"], "outside"))
    if job.inputs("found"):
        table = score_fronts(problems, json.loads(job.input("found").read_text()))
        write_table(job.output(), table.assign(arm=job.wildcards.peer), recipe)
    else:
        write_file(job.output(), json.dumps(exported(problems, recipe["every"], job.seed)))
