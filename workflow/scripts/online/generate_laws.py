"""Write the laws of one split, with those of any public suites after the generated ones."""

from job import Job

from askfit.studies.common.data.corpus import write_table
from askfit.studies.online.laws import as_table, generate_laws, public_laws

with Job(snakemake) as job:
    laws = generate_laws(job.wildcards.split, job.recipe["size"], job.seed)
    laws += [law for folder in job.inputs() for law in public_laws(folder)]
    write_table(job.output(), as_table(laws), job.recipe)
