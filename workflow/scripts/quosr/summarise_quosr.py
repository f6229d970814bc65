"""Read the arms' scores and the skeleton counts, and write a table of all cases and its summary."""

from job import Job

from askfit.studies.common.data.corpus import read_counts, read_table, write_table
from askfit.studies.quosr.tables import mark_seen, summarise_quosr, without_papers_rows

with Job(snakemake) as job:
    cases = mark_seen(read_table(*job.inputs("cases")), read_counts(job.input("counts")))
    summary = summarise_quosr(cases)
    # The extras' job reads the paper's arms only in order to pair the extras with them.
    if papers_arms := job.recipe.get("papers_arms"):
        cases, summary = (without_papers_rows(table, papers_arms) for table in (cases, summary))
    write_table(job.output("cases"), cases, job.recipe)
    write_table(job.output("summary"), summary, job.recipe)
