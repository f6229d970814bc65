from network_job import NetworkJob

from askfit.studies.common.data.experiment import fixed_design
from askfit.studies.common.data.parquet import read_dataset, read_table, write_table
from askfit.studies.quosr.bayes import BayesDesign
from askfit.studies.quosr.best_fixed import best_fixed
from askfit.studies.quosr.evaluation.features import FeatureTest
from askfit.studies.quosr.learned import learned_design

with NetworkJob(snakemake) as job:
    test = FeatureTest(read_dataset(job.input("known")), **job.recipe["test"])
    arm = job.wildcards.arm.removesuffix("_misled")
    if arm == "best_fixed":
        design = best_fixed(read_table(job.input("asker")))
    elif arm == "bayes":
        design = BayesDesign(test.prior)
    elif job.inputs("asker"):
        design = learned_design(arm, job.input("asker"), job.device)
    else:
        design = fixed_design(arm)
    table = test(design, read_dataset(job.input("cases")), job.seed, arm != job.wildcards.arm)
    write_table(job.output(), table.assign(**job.labels, test_set="features"), job.recipe)
