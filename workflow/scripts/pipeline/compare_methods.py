"""Read the scores of a researcher's methods and of the studies' arms, and write their summary."""

import pandas as pd
from job import Job

from askfit.pipeline.method_comparison import compare_on_quosr, compare_on_srne
from askfit.studies.common.data.corpus import read_table, write_table

with Job(snakemake) as job:
    own = read_table(*paths) if (paths := job.inputs("own_on_quosr")) else None
    tables = [compare_on_quosr(read_table(*job.inputs("quosr")), own, job.recipe["designs"])]
    if paths := job.inputs("own_on_srne"):
        tables.append(compare_on_srne(read_table(job.input("srne")), read_table(*paths)))
    write_table(job.output(), pd.concat(tables), job.recipe)
