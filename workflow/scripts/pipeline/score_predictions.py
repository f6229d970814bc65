"""Score the formulas that a user's own method predicted for one test set."""

from job import Job

from askfit.pipeline.prediction_scores import score_predictions
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    cases = read_dataset(job.input("cases"))
    table = score_predictions(job.input("formulas"), cases, job.recipe["srne_x_limit"])
    labelled = table.assign(arm=job.wildcards.arm, test_set=job.wildcards.named_set)
    write_table(job.output(), labelled, job.recipe)
