"""Write the points of a design that needs no training. `best_fixed` reads which one it is."""

from online_job import OnlineJob

from askfit.studies.common.data.corpus import read_table
from askfit.studies.online.designs import DESIGNS

with OnlineJob(snakemake) as job:
    rankings = job.inputs("design")
    job.measure(DESIGNS[read_table(*rankings)["design"][0] if rankings else job.wildcards.arm])
