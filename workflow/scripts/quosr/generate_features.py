"""Write one split of the curves with a sharp feature, from the settings alone."""

from job import Job

from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.quosr.features import draw_features

with Job(snakemake) as job:
    recipe = job.recipe
    corpus = draw_features(recipe["size"], recipe["points"], recipe["x_limit"], job.seed)
    write_dataset(job.output(), [corpus], recipe)
