from job import Job

from askfit.studies.common.data.parquet import read_counts, read_dataset, write_table
from askfit.studies.quosr.best_fixed import rank_spacings
from askfit.studies.quosr.evaluation.library import Library, commonest_skeletons
from askfit.studies.quosr.evaluation.noise import evaluate_under_noise

with Job(snakemake) as job:
    recipe = job.recipe
    shares = commonest_skeletons(read_counts(job.input("counts")), recipe["skeletons"])
    library = Library(shares, recipe["x_limit"])
    cases = read_dataset(*job.inputs("validation"))[: recipe["cases"]]
    ranking = rank_spacings(
        lambda design: evaluate_under_noise(library, design, cases, recipe["conditions"], job.seed)
    )
    write_table(job.output(), ranking, recipe)
