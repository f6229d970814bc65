"""Run Operon on a JSON file of cases, and write the formulas that it finds."""

import json

from job import Job

from askfit.files import write_file
from askfit.studies.benchmark.operon import search_all
from askfit.studies.benchmark.settings import OperonBudget

with Job(snakemake) as job:
    answers = search_all(json.loads(job.input().read_text()), OperonBudget(**job.recipe["budget"]))
    write_file(job.output(), json.dumps(answers))
