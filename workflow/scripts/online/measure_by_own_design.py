"""Write the points that a researcher's design chooses, one at a time."""

from online_job import OnlineJob

from askfit.pipeline.method_runs import Failures
from askfit.pipeline.methods import load
from askfit.studies.online.designs import Design

with OnlineJob(snakemake) as job:
    failures = Failures(reference := job.recipe["reference"])
    job.measure(Design(load(reference), batch_size=lambda done, variables: 1), failures.add)
    failures.report(len(job.cases))
