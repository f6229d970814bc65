"""Write the fraction of the validation laws that each fixed design recovers."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.online.experiments import Experiments
from askfit.studies.online.laws import from_table

with Job(snakemake) as job:
    recipe = job.recipe
    experiments = Experiments(from_table(read_table(job.input())), recipe["noise"], job.seed)
    ranking = experiments.rank_fixed_designs(
        recipe["points"], recipe["effort"], recipe["tolerance"]
    )
    write_table(job.output(), ranking, recipe)
