from job import Job

from askfit.studies.common.data.parquet import write_table
from askfit.studies.engine.intervals.evaluation import evaluate_intervals

with Job(snakemake) as job:
    table = evaluate_intervals(job.wildcards.arm, job.recipe["tables"], job.seed)
    write_table(job.output(), table, job.recipe)
