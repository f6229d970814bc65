"""Public tables of several variables whose laws are known: NIST's Nelson, and three from PMLB."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.options import Options
from askfit.engine.own.formula import read_own_formula
from askfit.engine.search.proposals.proposer import Proposer
from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.io.measurements import read_measurements
from askfit.seeds import random_stream

NELSON, NELSON_RSS = "b1 - b2*weeks*exp(-b3*celsius)", 3.7976833176  # for log(strength)
FOLDS = 8
# Each table's target is the log of its law, up to a constant.
LOG_LAWS = {
    "ideal_gas": "log(n*T/V)",
    "newton": "log(m1*m2/r**2)",
    "rydberg": "-log(1/n_1**2 - 1/n_2**2)",
}
EXPONENT_TOLERANCE = 0.1


def known_tables(folder: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """One row for each of those tables that the folder has."""
    if (path := folder / "nelson.csv").exists():
        yield _nelson(read_measurements(path, y="strength").data, seed)
    for name, law in LOG_LAWS.items():
        if (path := folder / f"pmlb/{name}.csv").exists():
            data = read_measurements(path, y="target").data
            found, names = fit(data, Options(proposer=proposer)).chosen, _names(data)
            truth = _exponents(read_own_formula(law, names).template, data.X)
            miss = float(np.abs(_exponents(found.tree, data.X) - truth).max())
            scores = {"exponent_miss": miss, "form_matches": miss <= EXPONENT_TOLERANCE}
            yield {"arm": "engine", "subset": name, "predicted": found.text()} | scores


def _names(data: Dataset) -> list[str]:
    return [column.name for column in data.x_columns]


def _exponents(tree: Node, X: np.ndarray) -> np.ndarray:
    """(variables, rows): the slope by each variable's log, which is the law's local exponent."""
    steps = np.exp(1e-6 * np.eye(X.shape[1]))
    return np.array([evaluate(tree, X * step) - evaluate(tree, X / step) for step in steps]) / 2e-6


def _nelson(raw: Dataset, seed: int) -> dict[str, Any]:
    data = Dataset.of(raw.X, np.log(raw.y), x_columns=raw.x_columns)
    own = Options(read_own_formula(NELSON, _names(data)), errors="equal")
    folds = random_stream(seed, "folds").permutation(len(data)) % FOLDS

    def cross_validated(options: Options) -> float:
        misses = [
            fit(data[folds != k], options).chosen.predict(data.X[folds == k]) - data.y[folds == k]
            for k in range(FOLDS)
        ]
        return float(np.sqrt(np.mean(np.concatenate(misses) ** 2)))

    return {
        "arm": "engine",
        "subset": "nelson",
        "predicted": fit(data, Options()).chosen.text(),
        "rss_matches": abs(fit(data, own).chosen.rss / NELSON_RSS - 1) < 1e-6,
        "error_ratio": cross_validated(Options()) / cross_validated(own),
    }
