"""Gather the scores of every law, and summarise them with intervals."""

from job import Job

from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.online.settings import Online
from askfit.studies.online.tables import summarise_online

with Job(snakemake) as job:
    summary = summarise_online(read_table(*job.inputs()), Online(**job.recipe["online"]))
    write_table(job.output(), summary, job.recipe)
