from network_job import NetworkJob

from askfit.nets.queries.policy_net import PolicyNet
from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.experiment import fixed_design
from askfit.studies.common.data.parquet import read_counts, read_dataset, write_table
from askfit.studies.quosr.asking import query_design
from askfit.studies.quosr.evaluation.library import Library, commonest_skeletons
from askfit.studies.quosr.evaluation.noise import evaluate_under_noise

with NetworkJob(snakemake) as job:
    arm, recipe = job.wildcards.arm, job.recipe
    if not job.inputs("asker"):
        design = fixed_design(arm)
    elif arm.removesuffix("_misled") == "query_improved":
        design = PolicyNet.load(job.input("asker"), job.device).design
    else:
        design = query_design(QueryNet.load(job.input("asker"), job.device))
    shares = commonest_skeletons(read_counts(job.input("counts")), recipe["skeletons"])
    table = evaluate_under_noise(
        Library(shares, recipe["x_limit"]),
        design,
        read_dataset(job.input("cases"))[: recipe["cases"]],
        recipe["conditions"],
        job.seed,
        misled=arm.endswith("_misled"),
    )
    write_table(job.output(), table.assign(**job.labels), recipe)
