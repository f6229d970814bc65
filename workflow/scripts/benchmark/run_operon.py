import json

from job import Job

from askfit.files import write_file
from askfit.studies.benchmark.operon import search_all
from askfit.studies.benchmark.settings import OperonBudget

with Job(snakemake) as job:
    found = search_all(json.loads(job.input().read_text()), OperonBudget(**job.recipe["budget"]))
    write_file(job.output(), json.dumps(found))
