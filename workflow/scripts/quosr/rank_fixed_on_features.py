"""Read the prior and validation curves of `features`, and write a ranking of the fixed designs."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.quosr.features import FeatureTest
from askfit.studies.quosr.reference_designs import rank_spacings

with Job(snakemake) as job:
    test = FeatureTest(read_dataset(job.input("known")), **job.recipe["test"])
    cases = read_dataset(job.input("validation"))
    ranking = rank_spacings(lambda design: test.evaluate(design, cases, job.seed))
    write_table(job.output(), ranking, job.recipe)
