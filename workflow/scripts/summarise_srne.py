import pandas as pd
from job import Job

from askfit.data.parquet import read_table, write_table
from askfit.srne.failures import tabulate_failures
from askfit.srne.history import summarise_history, tabulate_fronts
from askfit.srne.significance import tabulate_tests
from askfit.srne.tables import name_founders, summarise_srne
from askfit.srne.times import tabulate_times, training_costs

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
