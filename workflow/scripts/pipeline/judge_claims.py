"""Read both papers' tables, and write the verdicts on their claims as a table and as a page."""

from job import Job

from askfit.files import write_file
from askfit.pipeline.verdicts import findings_page, judge, read_by_name
from askfit.studies.common.data.corpus import write_table
from askfit.studies.quosr.settings import Quosr
from askfit.studies.srne.settings import Srne

with Job(snakemake) as job:
    recipe, preset = job.recipe, job.recipe["preset"]
    runs = [(Quosr(**recipe["quosr"]), preset), (Srne(**recipe["srne"]), preset)]
    claims = judge(read_by_name(job.inputs()), runs)
    write_table(job.output("table"), claims, recipe)
    write_file(job.output("page"), findings_page(claims, preset))
