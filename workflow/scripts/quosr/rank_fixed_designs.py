"""Read the validation set and the skeleton counts, and write a ranking of the fixed designs."""

from job import Job

from askfit.studies.common.data.corpus import read_counts, read_dataset, write_table
from askfit.studies.quosr.library import Library, commonest_skeletons, evaluate_under_noise
from askfit.studies.quosr.reference_designs import rank_spacings

with Job(snakemake) as job:
    recipe = job.recipe
    frequencies = commonest_skeletons(read_counts(job.input("counts")), recipe["skeletons"])
    library = Library(frequencies, recipe["x_limit"])
    cases = read_dataset(*job.inputs("validation"))[: recipe["cases"]]
    ranking = rank_spacings(
        lambda design: evaluate_under_noise(library, design, cases, recipe["conditions"], job.seed)
    )
    write_table(job.output(), ranking, recipe)
