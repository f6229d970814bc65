"""Score one design that chooses where to measure univariate functions."""

import torch
from job import Job

from askfit.studies.benchmark.univariate import evaluate_design
from askfit.studies.common.data.corpus import read_dataset, write_table

with Job(snakemake) as job:
    torch.set_num_threads(1)
    points, noise = job.recipe["condition"]
    table = evaluate_design(
        read_dataset(job.input("cases"))[:: job.recipe["every"]],
        arm=job.wildcards.arm,
        points=points,
        noise=noise,
        x_limit=job.recipe["x_limit"],
        weights={"committee": job.input("proposer"), "quosr": job.input("policy")},
        seed=job.seed,
    )
    write_table(job.output(), table.assign(test_set="discover"), job.recipe)
