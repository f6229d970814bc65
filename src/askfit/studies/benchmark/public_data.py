"""Recovering known formulas from clean points.

The shape of the formula found for each table of real measurements.

NIST's nonlinear regression problems, with their formulas and without.

Public tables of several variables whose laws are known: NIST's Nelson, and three from PMLB.

One table for each kind of outside test.
"""

import csv
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfit.dataset import Dataset
from askfit.errors import AskfitError
from askfit.expr.program import evaluate
from askfit.expr.tree import Node, X
from askfit.fit.fitting import fit
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, read_user_formula
from askfit.io.reading import read_measurements
from askfit.search.univariate.proposer import Proposer
from askfit.seeds import random_stream
from askfit.studies.common import metrics as errors

FRESH_POINTS = 1000


def known_formulas(path: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """One row for each formula in the CSV file: what was found, and whether it is exact."""
    for name, x, y, is_exact in formula_problems(path, seed):
        started = time.process_time()
        found = fit(Dataset.of(x, y), Options(proposer=proposer)).chosen
        seconds = time.process_time() - started
        yield {
            "arm": "engine",
            "subset": name,
            "predicted": found.text(),
            "exact": is_exact(found.tree),
            "seconds": seconds,
        }


def formula_problems(
    path: Path, seed: int
) -> Iterator[tuple[str, np.ndarray, np.ndarray, Callable[[Node], bool]]]:
    """Each formula's name, its points, and the test of whether another is the same."""
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        truth, unknown, _ = read_user_formula(row["expression"], ["x1"])
        if unknown:
            raise AskfitError(f"{path}: {row['name']} has the unknown name {unknown[0]}.")
        ((design, (low, high, size)),) = json.loads(row["train_spec"])["all"].items()
        rng = random_stream(seed, row["name"])
        # A grid's third number is its step, unless that is wider than the range.
        count = int(size) if design == "U" or size > high - low else round((high - low) / size) + 1
        x = rng.uniform(low, high, count) if design == "U" else np.linspace(low, high, count)
        y = evaluate(truth, x[:, None])
        X, y = x[np.isfinite(y), None], y[np.isfinite(y)]
        fresh = low + (high - low) * rng.uniform(-0.5, 1.5, (FRESH_POINTS, 1))
        yield row["name"], X, y, partial(_is_exact, truth, fresh, float(y.std()))


def _is_exact(truth: Node, fresh: np.ndarray, spread: float, found: Node) -> bool:
    return errors.exact(evaluate(truth, fresh), evaluate(found, fresh), spread)


def read_in_x(path: Path) -> Dataset:
    """A file's table without its names, so that every formula found is written in x."""
    data = read_measurements(path).data
    return Dataset.of(data.X, data.y)


def measured_shapes(folder: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """One row for each table in the folder."""
    for path in sorted(folder.glob("[!.]*.*")):
        data = read_in_x(path)
        found = fit(data, Options(proposer=proposer)).chosen
        row = {"arm": "engine", "subset": path.stem, "predicted": found.text()}
        yield row | {"r2": errors.r2(data.y, found.predict(data.X))} | _shape(found, data)


@np.errstate(all="ignore")
def _shape(model: Model, data: Dataset) -> dict[str, Any]:
    """Whether it is a line, whether it rises to a level, and its exponent if it is a pure power."""
    x = np.linspace(data.x[0], data.x[-1], 50)
    y, far = model.predict(x[:, None]), model.predict(np.abs(x).max() * np.array([[1e6], [1e12]]))
    varies, tiny = X in model.tree.walk(), 1e-9 * data.noise.y_spread
    powers = np.diff(np.log(np.abs(y))) / np.diff(np.log(np.abs(x)))
    levels_off = abs(far[1] - far[0]) < 0.01 * data.noise.y_spread and far[1] >= y[-1]
    return {
        "is_line": varies and bool(np.abs(np.diff(y, 2)).max() < tiny),
        "saturates": varies and bool((np.diff(y) >= 0).all() and levels_off),
        "power": powers[0] if np.ptp(powers) < 1e-6 else np.nan,
    }


RSS_DIGITS, STDERR_DIGITS = 6, 3


def nist_problems(folder: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """Rows for each problem: with its model, with none, and with a polynomial of that size."""
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        data, size = read_in_x(folder / f"{name}.csv"), len(problem["parameters"])
        model, certified = read_user_formula(problem["model"]), problem["certified_rss"]
        near = dict(zip(problem["parameters"], problem["start2"], strict=True))
        for protocol, start in [("near_start", near), ("no_start", None)]:
            fitted = fit(data, Options(model, Constraints(start or {}), errors="equal")).chosen
            row = {"arm": "own_formula", "protocol": protocol, "subset": name}
            row["rss_matches"] = _agree(fitted.rss, certified, RSS_DIGITS)
            if start:  # otherwise like terms may have changed places
                stderr = {constant.name: constant.stderr for constant in fitted.constants}
                ours = [stderr[parameter] for parameter in problem["parameters"]]
                row["stderr_matches"] = _agree(ours, problem["certified_sd"], STDERR_DIGITS)
            yield row
        started = time.process_time()
        result = fit(data, Options(proposer=proposer))
        seconds = time.process_time() - started
        small = [f for f in result.candidates if _size(f) <= size]
        listed = min(small or result.candidates[:1], key=lambda formula: formula.rss)
        polynomial = np.polynomial.Chebyshev.fit(data.x, data.y, size - 1)
        chosen = result.chosen
        answers = [
            ("engine", "chosen", chosen.rss, _size(chosen), chosen.text()),
            ("engine", "listed", listed.rss, _size(listed), listed.text()),
            ("polynomial", None, np.sum((polynomial(data.x) - data.y) ** 2), size, ""),
        ]
        for arm, choice, rss, constants, text in answers:
            yield {
                "arm": arm,
                "protocol": choice,
                "subset": name,
                "predicted": text,
                "rss_ratio": rss / certified,
                "extra_constants": constants - size,
                "close_and_small": rss <= 2 * certified and constants <= size,
                "seconds": seconds if arm == "engine" else None,
            }


def _size(formula: Model) -> int:
    """Tidied constants count, and so does an origin for x."""
    nodes = formula.template.walk()
    origins = {n for n in nodes if n.op == "sub" and n.args[0] == X and n.args[1].op == "num"}
    return formula.size + len(origins)


def _agree(ours: Any, certified: Any, digits: int) -> bool:
    return bool(np.allclose(ours, certified, rtol=10.0**-digits, atol=0))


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
            truth = _exponents(read_user_formula(law, names).template, data.X)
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
    own = Options(read_user_formula(NELSON, _names(data)), errors="equal")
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


def evaluate_outside(kind: str, path: Path, proposer: Proposer, seed: int) -> pd.DataFrame:
    """One row a problem and arm. `subset` names the problem."""
    tests = {"formulas": known_formulas, "nist": nist_problems, "measured": measured_shapes}
    tests |= {"several": known_tables}
    try:
        table = pd.DataFrame(tests[kind](path, proposer, seed))
    except (OSError, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise AskfitError(
            f"engine.test.{kind}: {path} is not as docs/engine.md says: {error!r}"
        ) from None
    if kind == "several":  # its laws have tests of their own, so it need hold no table
        return table.assign(test_set="tables")
    if table.empty:
        raise AskfitError(f"engine.test.{kind}: {path} holds no problems.")
    return table.assign(test_set=kind)
