"""Read the training set, and write a table of how often each skeleton occurs in it."""

import pandas as pd
from job import Job

from askfit.studies.common.data.corpus import count_targets, write_table

with Job(snakemake) as job:
    table = pd.DataFrame(count_targets(*job.inputs()).most_common(), columns=["target", "count"])
    write_table(job.output(), table, job.recipe)
