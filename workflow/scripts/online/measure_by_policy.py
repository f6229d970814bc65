"""Write the points that askfit's query policy chooses."""

import torch
from online_job import OnlineJob

from askfit.studies.online.policy import policy_design

with OnlineJob(snakemake) as job:
    torch.set_num_threads(1)  # The other designs are timed on one thread too.
    job.measure(policy_design(*job.inputs("design")))
