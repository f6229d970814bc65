"""Scoring equations against the truth, the same way whatever found them.

The JSON that goes to PySR's own environment, and the scoring of what comes back.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import Node
from askfit.studies.common import metrics as errors
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.exchange import export_points, read_formula
from askfit.studies.common.symbolic_metrics import tree_edit_distance


def score_equations(cases: Corpus, found: Sequence[Node | None], x_limit: float) -> pd.DataFrame:
    """One row a case. `found` has a tree for each, or None where there was no equation."""
    rows = [
        {"case": case} | _score(parse(form), tree, x, x_score, x_limit)
        for case, (form, tree, x, x_score) in enumerate(
            zip(cases.form, found, cases.x, cases.x_score, strict=True)
        )
    ]
    return pd.DataFrame(rows)


def _score(
    truth: Node, tree: Node | None, x: np.ndarray, x_score: np.ndarray, x_limit: float
) -> dict[str, Any]:
    """A valid equation is one complete tree, with a finite value at every point that was given.

    Errors are taken on fresh points in the measured range, and `exact` on twice that range.
    """
    usable = tree if tree is not None and np.isfinite(evaluate(tree, x)).all() else None
    y = evaluate(truth, x_score)
    predicted = y * np.nan if usable is None else evaluate(usable, x_score)
    inside = (np.abs(x_score) <= x_limit).all(axis=-1)
    return {
        "target": to_text(truth),
        "predicted": "" if tree is None else to_text(tree),
        "valid": usable is not None,
        "exact": errors.exact(y, predicted, spread=float(np.std(evaluate(truth, x)))),
        "ted": tree_edit_distance(truth, usable),
        "mse": errors.mse(y[inside], predicted[inside]),
        "nmse": errors.nmse(y[inside], predicted[inside]),
        "one_minus_r2": errors.one_minus_r2(y[inside], predicted[inside]),
    }


def export_cases(cases: Corpus, paths: list[Path], seed: int) -> None:
    """Split the cases over `paths`. PySR gets their points and nothing else."""
    for path, shard in zip(paths, np.array_split(np.arange(len(cases)), len(paths)), strict=True):
        export_points(path, cases, shard.tolist(), seed)


def score_formulas(cases: Corpus, paths: Iterable[Path], x_limit: float) -> pd.DataFrame:
    """One row a case, from the files that PySR wrote."""
    by_case = {row["case"]: row for path in paths for row in json.loads(path.read_text())}
    rows = [by_case[case] for case in range(len(cases))]
    scores = score_equations(cases, [read_formula(row["formula"]) for row in rows], x_limit)
    return scores.assign(
        seconds=[row["seconds"] for row in rows],
        test_set="benchmark",
        arm="pysr",
        regressor="pysr",
        protocol="search",
        seed=0,
    )
