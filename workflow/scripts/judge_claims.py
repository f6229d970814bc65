from job import Job

from askfit.claims.quosr import quosr_claims
from askfit.claims.rule import judged
from askfit.claims.srne import srne_claims
from askfit.data.parquet import read_table, write_table
from askfit.settings.quosr import Quosr
from askfit.settings.srne import Srne

with Job(snakemake) as job:
    tables, preset = {path.stem: read_table(path) for path in job.inputs()}, job.recipe["preset"]
    claims = [
        *quosr_claims(tables, Quosr(**job.recipe["quosr"]), preset),
        *srne_claims(tables, Srne(**job.recipe["srne"]), preset),
    ]
    write_table(job.output(), judged(claims), job.recipe)
