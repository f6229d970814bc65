import pandas as pd
from job import Job

from askfit.studies.common.data.parquet import read_table, write_table
from askfit.studies.srne.tables.failures import tabulate_failures
from askfit.studies.srne.tables.history import summarise_history, tabulate_fronts
from askfit.studies.srne.tables.mechanism import summarise_mechanism
from askfit.studies.srne.tables.significance import tabulate_tests
from askfit.studies.srne.tables.summary import name_founders, summarise_srne
from askfit.studies.srne.tables.times import tabulate_times, training_costs

with Job(snakemake) as job:
    cases = name_founders(read_table(*job.inputs("cases")))
    curves = {arm: list(map(read_table, job.inputs(arm))) for arm in job.recipe["evolved"]}
    pool = list(map(read_table, job.inputs("pretrained")))
    extras = map(read_table, job.inputs("extras") + job.inputs("variants"))
    costs = training_costs(
        {"pretrained": pool} | {arm: runs for arm, runs in curves.items() if arm.startswith("srne")}
    )
    tables = {
        "cases": cases,
        "summary": pd.concat([summarise_srne(cases), summarise_mechanism(curves), *extras]).astype(
            {"generation": "Int64"}
        ),
        "tests": tabulate_tests(cases),
        "history": summarise_history(curves),
        "fronts": tabulate_fronts(read_table(*job.inputs("populations"))),
        "failures": tabulate_failures(cases[cases["arm"] == "srne_pareto"], job.recipe["x_limit"]),
        "times": tabulate_times(cases, costs),
    }
    for name, table in tables.items():
        write_table(job.output(name), table, job.recipe)
