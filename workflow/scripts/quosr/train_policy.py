"""Read the corpus and skeleton counts, and write the policy-gradient policy and its loss curve."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_counts, read_dataset
from askfit.studies.quosr.library import Library, commonest_skeletons
from askfit.studies.quosr.policy_training import train_policy
from askfit.studies.quosr.settings import Improved, QuosrCorpus

with NetworkJob(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    frequencies = commonest_skeletons(read_counts(job.input("counts")), job.recipe["skeletons"])
    policy, curve = train_policy(
        read_dataset(*job.inputs("train")),
        read_dataset(*job.inputs("validation")),
        Library(frequencies, corpus.x_limit),
        corpus,
        job.recipe["condition"],
        Improved(**job.recipe["improved"]),
        job.run,
    )
    job.finish(policy, curve)
