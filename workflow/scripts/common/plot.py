from job import Job

from askfit.api.style import save
from askfit.studies.common.data.parquet import read_table
from askfit.studies.pipeline.catalogue import DRAWINGS, tables_to_join

with Job(snakemake) as job:
    draw = DRAWINGS[job.recipe["figure"]]
    tables = [read_table(*paths) for paths in tables_to_join(job.inputs()).values()]
    figure = draw(tables, job.recipe["options"])
    save(figure, job.outputs(), job.recipe["dpi"])
