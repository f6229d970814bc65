"""Read a test set, fit a researcher's regressor to each case, and write each case's scores."""

from job import Job

from askfit.pipeline.method_runs import score_regressor
from askfit.pipeline.methods import load
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    reference, cases = job.recipe["reference"], read_dataset(job.input("cases"))
    table = score_regressor(load(reference), reference, cases, job.seed, job.recipe["srne_x_limit"])
    labels = job.labels
    labels["test_set"] = labels.pop("named_set")
    write_table(job.output(), table.assign(**labels), job.recipe)
