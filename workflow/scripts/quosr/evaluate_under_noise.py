"""Read a design, test functions and skeleton counts, and write the scores on few, noisy points."""

from network_job import NetworkJob

from askfit.studies.common.data.corpus import read_counts, read_dataset, read_table, write_table
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.quosr.library import Library, commonest_skeletons, evaluate_under_noise
from askfit.studies.quosr.query_training import learned_design
from askfit.studies.quosr.reference_designs import BayesDesign, best_fixed, corpus_prior

with NetworkJob(snakemake) as job:
    arm, recipe = job.recipe["arm"], job.recipe
    if arm["chooser"] == "best_fixed":
        design = best_fixed(read_table(job.input("design_source")))
    elif arm["chooser"] == "bayes":
        training = read_dataset(*job.inputs("design_source"))
        design = BayesDesign(corpus_prior(training, recipe["x_limit"], **recipe["prior"]))
    elif arm["chooser"] != "fixed":
        design = learned_design(arm["chooser"], job.input("design_source"), job.device)
    else:
        design = fixed_design(arm["design"])
    frequencies = commonest_skeletons(read_counts(job.input("counts")), recipe["skeletons"])
    table = evaluate_under_noise(
        Library(frequencies, recipe["x_limit"]),
        design,
        read_dataset(job.input("cases"))[: recipe["cases"]],
        recipe["conditions"],
        job.seed,
        shuffled_responses=arm["misled"],
    )
    write_table(job.output(), table.assign(**job.labels), recipe)
