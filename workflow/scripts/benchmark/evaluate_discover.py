import torch
from job import Job

from askfit.studies.benchmark.univariate import evaluate_design
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    torch.set_num_threads(1)
    table = evaluate_design(
        read_dataset(job.input("cases"))[:: job.recipe["every"]],
        job.wildcards.arm,
        job.recipe["condition"],
        job.recipe["x_limit"],
        {"committee": job.input("proposer"), "quosr": job.input("policy")},
        job.seed,
    )
    write_table(job.output(), table.assign(test_set="discover"), job.recipe)
