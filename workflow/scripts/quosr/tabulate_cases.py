"""Read the points and scores of `uniform` and `query`, and write the examples of Figure 5."""

from job import Job

from askfit.studies.common.data.corpus import read_dataset, read_table, write_table
from askfit.studies.quosr.tables import tabulate_cases

with Job(snakemake) as job:
    datasets = {design: read_dataset(job.input(design)) for design in ("uniform", "query")}
    table = tabulate_cases(datasets, read_table(*job.inputs("scores")), job.recipe["score_limit"])
    write_table(job.output(), table, job.recipe)
