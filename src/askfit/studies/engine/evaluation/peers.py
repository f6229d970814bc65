"""Scoring the formulas that PySR and Operon found."""

from typing import Any

import pandas as pd

from askfit.expr.program import Functions
from askfit.expr.text import to_text
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.peers import read_formula
from askfit.studies.engine.evaluation.scoring import score_predictions

PROTOCOLS = {"default": "formula", "accurate": "accurate"}  # each one's key in a peer's JSON


def score_peer(cases: Corpus, found: list[dict[str, Any]], arm: str, noise: float) -> pd.DataFrame:
    """One row a case and protocol. Both answers come from one search, and are charged all of it."""
    by_case = {row["case"]: row for row in found}
    rows, tables = [by_case[case] for case in range(len(cases))], []
    for protocol, key in PROTOCOLS.items():
        trees = [read_formula(row[key]) for row in rows]
        scores = score_predictions(cases, Functions.of(trees)(cases.x_score))
        tables.append(
            scores.assign(
                protocol=protocol,
                predicted=[to_text(tree) for tree in trees],
                seconds=[row["cpu_seconds"] for row in rows],
            )
        )
    table = pd.concat(tables, ignore_index=True)
    return table.assign(arm=arm, test_set="contest", noise=noise, seed=0)
