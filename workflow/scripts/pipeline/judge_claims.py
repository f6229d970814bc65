from job import Job

from askfit.pipeline.catalogue import tables_to_join
from askfit.studies.common.claims import claims_table
from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.quosr.settings import Quosr
from askfit.studies.srne.claims import srne_claims
from askfit.studies.srne.settings import Srne

with Job(snakemake) as job:
    tables = {name: read_table(*paths) for name, paths in tables_to_join(job.inputs()).items()}
    preset = job.recipe["preset"]
    claims = [
        *quosr_claims(tables, Quosr(**job.recipe["quosr"]), preset),
        *srne_claims(tables, Srne(**job.recipe["srne"]), preset),
    ]
    write_table(job.output(), claims_table(claims), job.recipe)
