"""Reading and scoring the formulas that PySR and Operon found."""

import re
from itertools import accumulate
from typing import Any

import pandas as pd

from askfit.data.corpus import Corpus
from askfit.engine_study.scoring import score_predictions
from askfit.errors import AskfitError
from askfit.expr.infix import FormulaError, parse, to_text
from askfit.expr.program import Functions
from askfit.expr.tree import Node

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


def read_formula(formula: str) -> Node:
    """Text that we cannot read is our fault, so it raises, and never counts against a peer."""
    # Julia prints (-2) ^ x without brackets, which Python would read as -(2 ** x).
    text = re.sub(r"(?<!e)-\d[\d.]*(e[+-]?\d+)?", r"(\g<0>)", formula.replace("^", "**"))
    try:
        return parse(_squares_as_powers(text))
    except FormulaError as error:
        raise AskfitError(f"Cannot read the peer's formula {formula}: {error}.") from None


def _squares_as_powers(text: str) -> str:
    while "square(" in text:
        before, after = text.split("square", 1)
        depths = list(accumulate((letter == "(") - (letter == ")") for letter in after))
        if 0 not in depths:
            raise FormulaError("a bracket is never closed")
        end = depths.index(0) + 1
        text = f"{before}({after[:end]}**2){after[end:]}"
    return text
