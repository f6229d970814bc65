"""Read the training and test sets, and write the leaky network's INVALID scores and loss curve."""

from network_job import NetworkJob

from askfit.nets.settings import Network, Training
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.leaky import demonstrate_leak

with NetworkJob(snakemake) as job:
    cases, curve = demonstrate_leak(
        read_dataset(*job.inputs("train")),
        read_dataset(job.input("validation")),
        {name: read_dataset(job.input(name)) for name in job.recipe["test_sets"]},
        Network(**job.recipe["model"]),
        Training(**job.recipe["training"]),
        job.recipe["x_limit"],
        job.run,
    )
    write_table(job.output("cases"), cases.assign(arm="leaky", **job.labels), job.recipe)
    write_table(job.output("curve"), curve, job.recipe)
    job.resume.path.unlink(missing_ok=True)
