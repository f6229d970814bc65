"""This module scores predicted equations against the true ones, in the same way for every arm.

The symbolic score is the tree edit distance. The numeric scores are taken on fresh points, so that
a method gains nothing by fitting constants to the points that it was given.

PySR runs in an environment of its own, so its cases and formulas are exchanged as JSON files. The
last two functions write the cases and score the formulas.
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
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.exchange import export_points, read_formula
from askfit.studies.common.symbolic_metrics import tree_edit_distance


def score_equations(cases: Corpus, trees: Sequence[Node | None], x_limit: float) -> pd.DataFrame:
    """Score one predicted tree for each case, where None means that no equation was written.

    The table has a row for each case, with these columns:

    - `target` and `predicted` are the two equations as text.
    - `valid` says that there is a tree, and that it is finite at every point that was given.
    - `exact` says that it matches the truth on fresh points over twice the measured range.
    - `ted` is the tree edit distance. An invalid equation costs the size of the true one.
    - `mse`, `nmse` and `one_minus_r2` are taken on the fresh points within ±`x_limit`. They are
      infinite for an invalid equation.
    """
    rows = [
        {"case": case} | _score(parse(form), tree, cases.x[case], cases.x_score[case], x_limit)
        for case, (form, tree) in enumerate(zip(cases.form, trees, strict=True))
    ]
    return pd.DataFrame(rows)


def _score(
    truth: Node, tree: Node | None, x: np.ndarray, x_score: np.ndarray, x_limit: float
) -> dict[str, Any]:
    """Score one case. `x` holds the given points and `x_score` the fresh ones, both (points, 1)."""
    valid_tree = tree if tree is not None and np.isfinite(evaluate(tree, x)).all() else None
    y = evaluate(truth, x_score)
    predicted = y * np.nan if valid_tree is None else evaluate(valid_tree, x_score)
    inside = (np.abs(x_score) <= x_limit).all(axis=-1)
    return {
        "target": to_text(truth),
        "predicted": "" if tree is None else to_text(tree),
        "valid": valid_tree is not None,
        "exact": metrics.exact(y, predicted, spread=float(np.std(evaluate(truth, x)))),
        "ted": tree_edit_distance(truth, valid_tree),
        "mse": metrics.mse(y[inside], predicted[inside]),
        "nmse": metrics.nmse(y[inside], predicted[inside]),
        "one_minus_r2": metrics.one_minus_r2(y[inside], predicted[inside]),
    }


def export_cases(cases: Corpus, paths: list[Path], seed: int) -> None:
    """Divide the cases among the JSON files `paths`. PySR gets their points, but no equations."""
    for path, shard in zip(paths, np.array_split(np.arange(len(cases)), len(paths)), strict=True):
        export_points(path, cases, shard.tolist(), seed)


def score_formulas(cases: Corpus, paths: Iterable[Path], x_limit: float) -> pd.DataFrame:
    """Score the formulas in the JSON files that PySR wrote, with one row for each case."""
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
