from job import Job

from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.several.evaluation import evaluate_boxes

with Job(snakemake) as job:
    table = evaluate_boxes(job.wildcards.arm, *job.recipe["boxes"], job.recipe["effort"], job.seed)
    write_table(job.output(), table, job.recipe)
