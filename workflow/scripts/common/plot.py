from job import Job

from askfit.api.style import save
from askfit.pipeline.catalogue import FIGURE_SPECS, tables_to_join
from askfit.studies.common.data.corpus import read_table

with Job(snakemake) as job:
    draw = FIGURE_SPECS[job.recipe["figure"]]
    tables = [read_table(*paths) for paths in tables_to_join(job.inputs()).values()]
    figure = draw(tables, job.recipe["options"])
    save(figure, job.outputs(), job.recipe["dpi"])
