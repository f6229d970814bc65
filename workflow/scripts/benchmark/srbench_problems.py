"""Export the tables of laws for a baseline, or score its answers if given them."""

import json

from job import Job

from askfit.files import write_file
from askfit.studies.benchmark.baselines import export_problems, score_fronts
from askfit.studies.benchmark.srbench import law_tables
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    recipe, folder = job.recipe, next(iter(job.inputs("suites")), None)
    sizes = recipe["suites"], recipe["composite"], recipe["rows"]
    tables = [t for noise in recipe["noise"] for t in law_tables(folder, *sizes, noise, job.seed)]
    problems = [table.as_problem() for table in tables]
    if job.inputs("found"):
        scores = score_fronts(problems, json.loads(job.input("found").read_text()))
        write_table(job.output(), scores.assign(arm=job.wildcards.peer), recipe)
    else:
        write_file(job.output(), json.dumps(export_problems(problems, recipe["every"], job.seed)))
