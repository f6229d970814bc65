"""Read the curves of `features`, and write a policy trained by imitation and its loss curve."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.quosr.features import FeatureTest
from askfit.studies.quosr.policy_training import train_adaptive
from askfit.studies.quosr.settings import Adaptive

with NetworkJob(snakemake) as job:
    test = FeatureTest(read_dataset(job.input("known")), **job.recipe["test"])
    training, validation = read_dataset(job.input("train")), read_dataset(job.input("validation"))
    settings, pooled = Adaptive(**job.recipe["adaptive"]), job.wildcards.arm.endswith("_pooled")
    policy, curve = train_adaptive(training, validation, test, settings, pooled, job.run)
    job.finish(policy, curve)
