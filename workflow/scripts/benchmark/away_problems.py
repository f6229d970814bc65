"""Export the out-of-distribution problems for a baseline, or score its answers if given them."""

import json

from job import Job

from askfit.files import write_file
from askfit.seeds import derive_seed
from askfit.studies.benchmark.baselines import (
    export_problems,
    out_of_distribution_problems,
    score_fronts,
)
from askfit.studies.benchmark.multivariate import Condition, all_laws, draw_cases
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe = job.recipe
    files = {key: path for key in ("several", "formulas", "nist") for path in job.inputs(key)}
    laws = all_laws(files.get("several"), recipe["generated"], job.seed)
    cases = [draw_cases(laws, Condition(*fields), job.seed) for fields in recipe["conditions"]]
    formula_seed = derive_seed(recipe["base_seed"], "outside")  # evaluate_outside has this seed.
    problems = out_of_distribution_problems(cases, files, formula_seed)
    if job.inputs("found"):
        table = score_fronts(problems, json.loads(job.input("found").read_text()))
        write_table(job.output(), table.assign(arm=job.wildcards.peer), recipe)
    else:
        write_file(job.output(), json.dumps(export_problems(problems, recipe["every"], job.seed)))
