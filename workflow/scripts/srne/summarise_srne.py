import pandas as pd
from job import Job

from askfit.studies.common.data.parquet import read_table, write_table
from askfit.studies.srne.tables.failures import tabulate_failures
from askfit.studies.srne.tables.history import summarise_history, tabulate_fronts
from askfit.studies.srne.tables.significance import tabulate_tests
from askfit.studies.srne.tables.summary import name_founders, summarise_srne
from askfit.studies.srne.tables.times import tabulate_times, training_costs

with Job(snakemake) as job:
    cases = name_founders(read_table(*job.inputs("cases")))
    pool, srne, ce_only = (
        [read_table(path) for path in job.inputs(arm)] for arm in ("pretrained", "srne", "ce_only")
    )
    tables = {
        "cases": cases,
        "summary": pd.concat([summarise_srne(cases), *map(read_table, job.inputs("extras"))]),
        "tests": tabulate_tests(cases),
        "history": summarise_history({"srne": srne, "ce_only": ce_only}),
        "fronts": tabulate_fronts(read_table(*job.inputs("populations"))),
        "failures": tabulate_failures(cases[cases["arm"] == "srne"], job.recipe["x_limit"]),
        "times": tabulate_times(cases, training_costs({"pretrained": pool, "srne": srne})),
    }
    for name, table in tables.items():
        write_table(job.output(name), table, job.recipe)
