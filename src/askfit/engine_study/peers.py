"""Scoring the formulas that PySR and Operon found."""

from typing import Any

import pandas as pd

from askfit.data.corpus import Corpus
from askfit.data.peers import read_formula
from askfit.engine_study.scoring import score_predictions
from askfit.expr.infix import to_text
from askfit.expr.program import Functions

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
