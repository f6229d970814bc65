from job import Job

from askfit.studies.common.data.parquet import read_dataset, write_table
from askfit.studies.quosr.best_fixed import rank_spacings
from askfit.studies.quosr.evaluation.features import FeatureTest

with Job(snakemake) as job:
    test = FeatureTest(read_dataset(job.input("known")), **job.recipe["test"])
    cases = read_dataset(job.input("validation"))
    ranking = rank_spacings(lambda design: test(design, cases, job.seed))
    write_table(job.output(), ranking, job.recipe)
