"""Read an arm's design and the curves of `features`, and write the scores of each case."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_dataset, read_table, write_table
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.quosr.features import FeatureTest
from askfit.studies.quosr.query_training import learned_design
from askfit.studies.quosr.reference_designs import BayesDesign, best_fixed

with NetworkJob(snakemake) as job:
    test = FeatureTest(read_dataset(job.input("known")), **job.recipe["test"])
    arm = job.recipe["arm"]
    if arm["chooser"] == "best_fixed":
        design = best_fixed(read_table(job.input("design_source")))
    elif arm["chooser"] == "bayes":
        design = BayesDesign(test.prior)
    elif arm["chooser"] != "fixed":
        design = learned_design(arm["chooser"], job.input("design_source"), job.device)
    else:
        design = fixed_design(arm["design"])
    cases = read_dataset(job.input("cases"))
    table = test.evaluate(design, cases, job.seed, shuffled_responses=arm["misled"])
    write_table(job.output(), table.assign(**job.labels, test_set="features"), job.recipe)
