import json

from job import Job

from askfit.engine_study.operon import search_all
from askfit.files import write_text
from askfit.settings.engine import OperonBudget

with Job(snakemake) as job:
    found = search_all(json.loads(job.input().read_text()), OperonBudget(**job.recipe["budget"]))
    write_text(job.output(), json.dumps(found))
