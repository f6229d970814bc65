"""Benchmark askfit on public problems, which the user supplies as files.

Each key of the config's `engine.test` names one kind of problem, and docs/fitting/benchmark.md
gives the format of its files. Training never reads them.

- `formulas` lists benchmark formulas, such as Nguyen's, to be recovered from noise-free points.
- `nist` holds NIST's reference problems for nonlinear regression, which have certified results.
- `measured` holds real measurements, for which the shape of the chosen formula is recorded.
- `several` may hold multivariate tables with known laws: NIST's Nelson, and three from PMLB.
"""

import csv
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from askfit.studies.common import metrics

TEST_POINTS = 1000  # A benchmark formula is checked at this many points, over twice its range.

RSS_DIGITS, STDERR_DIGITS = 6, 3  # This many digits must agree with NIST's certified values.
MAX_RSS_RATIO = 2  # A formula is close to NIST's model if its RSS is at most this many times that.

NELSON_MODEL = "b1 - b2*weeks*exp(-b3*celsius)"  # It is NIST's model of log(strength).
NELSON_RSS = 3.7976833176  # It is the certified residual sum of squares.
FOLDS = 8  # Nelson's table is cross-validated with this many folds.

# The target of each PMLB table is the logarithm of its law, up to an added constant.
LOG_LAWS = {
    "ideal_gas": "log(n*T/V)",
    "newton": "log(m1*m2/r**2)",
    "rydberg": "-log(1/n_1**2 - 1/n_2**2)",
}
EXPONENT_TOLERANCE = 0.1  # A formula matches such a law if every local exponent is this close.

Row = dict[str, Any]


class FormulaProblem(NamedTuple):
    """A `FormulaProblem` holds noise-free points of one benchmark formula."""

    name: str
    X: np.ndarray  # (rows, 1)
    y: np.ndarray  # (rows,)
    is_exact: Callable[[Node], bool]  # It says whether another formula is the same function.


def evaluate_public_data(kind: str, path: Path, proposer: Proposer, seed: int) -> pd.DataFrame:
    """Score the problems at `path`, with one row for each problem, arm and protocol.

    `kind` is the key of `engine.test` that names the path. The column `subset` names the problem.
    """
    scorers = {
        "formulas": _score_formulas,
        "nist": _score_nist,
        "measured": _score_measured,
        "several": _score_multivariate_tables,
    }
    try:
        table = pd.DataFrame(scorers[kind](path, proposer, seed))
    except (OSError, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise AskfitError(
            f"engine.test.{kind}: {path} does not have the format in "
            f"docs/fitting/benchmark.md: {error!r}"
        ) from None
    if kind == "several":  # This folder may hold only laws, which `multivariate` scores.
        return table.assign(test_set="tables")
    if table.empty:
        raise AskfitError(f"engine.test.{kind}: {path} holds no problems.")
    return table.assign(test_set=kind)


def formula_problems(path: Path, seed: int) -> Iterator[FormulaProblem]:
    """Sample each formula in a CSV file, as its column `train_spec` prescribes.

    The design "U" draws uniform points, and any other is an even grid.
    """
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        truth, unknown = read_user_formula(row["expression"], ["x1"])[:2]
        if unknown:
            raise AskfitError(f"{path}: {row['name']} has the unknown name {unknown[0]}.")
        ((design, (low, high, size)),) = json.loads(row["train_spec"])["all"].items()
        rng = random_stream(seed, row["name"])
        # A grid's third number is its step. If that exceeds the range, it is a number of points.
        count = int(size) if design == "U" or size > high - low else round((high - low) / size) + 1
        x = rng.uniform(low, high, count) if design == "U" else np.linspace(low, high, count)
        y = evaluate(truth, x[:, None])
        X, y = x[np.isfinite(y), None], y[np.isfinite(y)]
        test_X = low + (high - low) * rng.uniform(-0.5, 1.5, (TEST_POINTS, 1))
        yield FormulaProblem(row["name"], X, y, partial(_is_exact, truth, test_X, float(y.std())))


def _is_exact(truth: Node, test_X: np.ndarray, y_spread: float, candidate: Node) -> bool:
    return metrics.exact(evaluate(truth, test_X), evaluate(candidate, test_X), y_spread)


def _score_formulas(path: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    """Search each benchmark formula's points, and record whether the chosen formula is exact."""
    for problem in formula_problems(path, seed):
        started = time.process_time()
        model = fit(Dataset.of(problem.X, problem.y), Options(proposer=proposer)).chosen
        seconds = time.process_time() - started
        row = {"arm": "engine", "subset": problem.name, "predicted": model.text()}
        yield row | {"exact": problem.is_exact(model.tree), "seconds": seconds}


def _score_nist(folder: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    """Fit each NIST problem with its certified model, by searching, and with a polynomial.

    The search is scored by its `chosen` formula, and by the best formula `listed` that has no more
    constants than NIST's model. The polynomial has exactly as many.
    """
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        data, size = _read_without_names(folder / f"{name}.csv"), len(problem["parameters"])
        certified_rss = problem["certified_rss"]
        yield from _score_certified_model(name, problem, data)
        started = time.process_time()
        result = fit(data, Options(proposer=proposer))
        seconds = time.process_time() - started
        small = [model for model in result.candidates if _count_constants(model) <= size]
        listed = min(small or result.candidates[:1], key=lambda model: model.rss)
        polynomial = np.polynomial.Chebyshev.fit(data.x, data.y, size - 1)
        chosen = result.chosen
        answers = [
            ("engine", "chosen", chosen.rss, _count_constants(chosen), chosen.text()),
            ("engine", "listed", listed.rss, _count_constants(listed), listed.text()),
            ("polynomial", None, np.sum((polynomial(data.x) - data.y) ** 2), size, ""),
        ]
        for arm, protocol, rss, constants, text in answers:
            yield {
                "arm": arm,
                "protocol": protocol,
                "subset": name,
                "predicted": text,
                "rss_ratio": rss / certified_rss,
                "extra_constants": constants - size,
                "close_and_small": rss <= MAX_RSS_RATIO * certified_rss and constants <= size,
                "seconds": seconds if arm == "engine" else None,
            }


def _score_certified_model(name: str, problem: dict[str, Any], data: Dataset) -> Iterator[Row]:
    """Fit NIST's model from NIST's nearer initial guess, and then without any guess."""
    formula = read_user_formula(problem["model"])
    near = dict(zip(problem["parameters"], problem["start2"], strict=True))
    for protocol, guess in [("near_start", near), ("no_start", {})]:
        model = fit(data, Options(formula, Constraints(guess), errors="equal")).chosen
        row: Row = {"arm": "own_formula", "protocol": protocol, "subset": name}
        row["rss_matches"] = _agree(model.rss, problem["certified_rss"], RSS_DIGITS)
        if guess:  # Without a guess, terms of the same form may have swapped their constants.
            by_name = {constant.name: constant.stderr for constant in model.constants}
            stderrs = [by_name[parameter] for parameter in problem["parameters"]]
            row["stderr_matches"] = _agree(stderrs, problem["certified_sd"], STDERR_DIGITS)
        yield row


def _count_constants(model: Model) -> int:
    """Count a formula's constants, including rounded ones and any shifted origin of x."""
    nodes = model.template.walk()
    origins = {n for n in nodes if n.op == "sub" and n.args[0] == X and n.args[1].op == "num"}
    return model.size + len(origins)


def _agree(values: Any, certified: Any, digits: int) -> bool:
    return bool(np.allclose(values, certified, rtol=10.0**-digits, atol=0))


def _score_measured(folder: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    """Search each table in the folder, and record the chosen formula's R squared and shape."""
    for path in sorted(folder.glob("[!.]*.*")):
        data = _read_without_names(path)
        model = fit(data, Options(proposer=proposer)).chosen
        row = {"arm": "engine", "subset": path.stem, "predicted": model.text()}
        yield row | {"r2": metrics.r2(data.y, model.predict(data.X))} | _describe_shape(model, data)


@np.errstate(all="ignore")
def _describe_shape(model: Model, data: Dataset) -> Row:
    """Say whether the curve is a line or rises to a plateau, and give a power law's exponent."""
    x = np.linspace(data.x[0], data.x[-1], 50)
    y = model.predict(x[:, None])
    far, farther = model.predict(np.abs(x).max() * np.array([[1e6], [1e12]]))
    varies, y_spread = X in model.tree.walk(), data.noise.y_spread
    log_slopes = np.diff(np.log(np.abs(y))) / np.diff(np.log(np.abs(x)))
    levels_off = abs(farther - far) < 0.01 * y_spread and farther >= y[-1]
    return {
        "is_line": varies and bool(np.abs(np.diff(y, 2)).max() < 1e-9 * y_spread),
        "saturates": varies and bool((np.diff(y) >= 0).all() and levels_off),
        "power": log_slopes[0] if np.ptp(log_slopes) < 1e-6 else np.nan,
    }


def _read_without_names(path: Path) -> Dataset:
    """Read a table and drop its column names, so that every formula is written in x."""
    data = read_measurements(path).data
    return Dataset.of(data.X, data.y)


def _score_multivariate_tables(folder: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    """Score Nelson's table and PMLB's tables, skipping those that the folder lacks."""
    if (path := folder / "nelson.csv").exists():
        yield _score_nelson(read_measurements(path, y="strength").data, seed)
    for name, law in LOG_LAWS.items():
        if (path := folder / f"pmlb/{name}.csv").exists():
            data = read_measurements(path, y="target").data
            model = fit(data, Options(proposer=proposer)).chosen
            truth = _local_exponents(read_user_formula(law, _input_names(data)).template, data.X)
            error = float(np.abs(_local_exponents(model.tree, data.X) - truth).max())
            scores = {"exponent_miss": error, "form_matches": error <= EXPONENT_TOLERANCE}
            yield {"arm": "engine", "subset": name, "predicted": model.text()} | scores


def _local_exponents(tree: Node, X: np.ndarray) -> np.ndarray:
    """Differentiate by the log of each variable, with central differences: (variables, rows).

    The tree is the logarithm of a law, so these derivatives are the law's local exponents.
    """
    steps = np.exp(1e-6 * np.eye(X.shape[1]))
    return np.array([evaluate(tree, X * step) - evaluate(tree, X / step) for step in steps]) / 2e-6


def _score_nelson(raw: Dataset, seed: int) -> Row:
    """Check the certified fit, and compare the search with it by cross-validated RMS error."""
    data = Dataset.of(raw.X, np.log(raw.y), x_columns=raw.x_columns)
    certified = Options(read_user_formula(NELSON_MODEL, _input_names(data)), errors="equal")
    folds = random_stream(seed, "folds").permutation(len(data)) % FOLDS

    def cross_validated_error(options: Options) -> float:
        residuals = [
            fit(data[folds != k], options).chosen.predict(data.X[folds == k]) - data.y[folds == k]
            for k in range(FOLDS)
        ]
        return float(np.sqrt(np.mean(np.concatenate(residuals) ** 2)))

    return {
        "arm": "engine",
        "subset": "nelson",
        "predicted": fit(data, Options()).chosen.text(),
        "rss_matches": abs(fit(data, certified).chosen.rss / NELSON_RSS - 1) < 10.0**-RSS_DIGITS,
        "error_ratio": cross_validated_error(Options()) / cross_validated_error(certified),
    }


def _input_names(data: Dataset) -> list[str]:
    return [column.name for column in data.x_columns]
