"""Write the points that the query networks of one recipe and seed choose."""

import torch
from online_job import OnlineJob

from askfit.studies.online.networks import network_design

with OnlineJob(snakemake) as job:
    torch.set_num_threads(1)  # The other designs are timed on one thread too.
    job.measure(network_design(job.inputs("design")))
