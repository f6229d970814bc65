from network_job import NetworkJob

from askfit.data.experiment import fixed_design
from askfit.data.parquet import read_counts, read_dataset, write_table
from askfit.quosr.noise import evaluate_under_noise
from askfit.quosr.policy_net import PolicyNet
from askfit.quosr.query_net import QueryNet
from askfit.regress.library import Library, commonest_skeletons

with NetworkJob(snakemake) as job:
    arm, recipe = job.wildcards.arm, job.recipe
    kind = PolicyNet if arm.removesuffix("_misled") == "query_improved" else QueryNet
    asker = job.inputs("asker") and kind.load(job.input("asker"), job.device)
    shares = commonest_skeletons(read_counts(job.input("counts")), recipe["skeletons"])
    table = evaluate_under_noise(
        Library(shares, recipe["x_limit"]),
        asker.design if asker else fixed_design(arm),
        read_dataset(job.input("cases"))[: recipe["cases"]],
        recipe["conditions"],
        job.seed,
        misled=arm.endswith("_misled"),
    )
    write_table(job.output(), table.assign(**job.labels), recipe)
