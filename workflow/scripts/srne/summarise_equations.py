"""Score SRNE's networks and PySR's formulas on a researcher's equations, and summarise them."""

import pandas as pd
from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.own_equations import evaluate_on_equations, summarise_equations
from askfit.studies.srne.scoring import score_formulas

with NetworkJob(snakemake) as job:
    cases, x_limit, tables = read_dataset(job.input("cases")), job.recipe["x_limit"], []
    for arm in job.recipe["arms"]:
        for seed, path in enumerate(job.inputs(arm)):
            table = evaluate_on_equations(EquationNet.load(path, job.device), cases, x_limit)
            tables.append(table.assign(arm=arm, seed=seed))
    if formulas := job.inputs("formulas"):
        tables.append(score_formulas(cases, formulas, x_limit)[tables[0].columns])
    scores, learned = pd.concat(tables), list(map(read_dataset, job.inputs("learned")))
    write_table(job.output("cases"), scores, job.recipe)
    summary = summarise_equations(scores, cases, learned, x_limit)
    write_table(job.output("summary"), summary, job.recipe)
