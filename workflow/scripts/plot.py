from job import Job

from askfit.data.parquet import read_table
from askfit.figures.catalogue import DRAWINGS
from askfit.figures.style import save

with Job(snakemake) as job:
    draw = DRAWINGS[job.recipe["figure"]]
    figure = draw([read_table(path) for path in job.inputs()], job.recipe["options"])
    save(figure, job.outputs(), job.recipe["dpi"])
