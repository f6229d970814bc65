from job import Job

from askfit.api.style import save
from askfit.studies.common.data.parquet import read_table
from askfit.studies.pipeline.catalogue import DRAWINGS

with Job(snakemake) as job:
    draw = DRAWINGS[job.recipe["figure"]]
    figure = draw([read_table(path) for path in job.inputs()], job.recipe["options"])
    save(figure, job.outputs(), job.recipe["dpi"])
