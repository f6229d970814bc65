"""Score one design that chooses where to measure multivariate laws."""

from job import Job

from askfit.studies.benchmark.multivariate import evaluate_boxes
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    cases, points, noise = job.recipe["boxes"]
    table = evaluate_boxes(job.wildcards.arm, cases, points, noise, job.recipe["effort"], job.seed)
    write_table(job.output(), table, job.recipe)
