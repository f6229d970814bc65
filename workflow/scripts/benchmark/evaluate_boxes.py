from job import Job

from askfit.studies.benchmark.multivariate import evaluate_boxes
from askfit.studies.common.data.corpus import write_table

with Job(snakemake) as job:
    table = evaluate_boxes(job.wildcards.arm, *job.recipe["boxes"], job.recipe["effort"], job.seed)
    write_table(job.output(), table, job.recipe)
