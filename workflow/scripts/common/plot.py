"""Read the tables behind one figure, and write the figure in each of its formats."""

from job import Job

from askfit.pipeline.catalogue import write_figure

with Job(snakemake) as job:
    recipe, folder = job.recipe, job.inputs()[0].parent
    write_figure(recipe["figure"], folder, recipe["options"], job.outputs(), recipe["dpi"])
