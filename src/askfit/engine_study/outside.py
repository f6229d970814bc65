"""Three kinds of outside test: known formulas, NIST's problems, and real measurements."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfit.engine.discovery import discover_formulas
from askfit.engine.fitting import fit_points
from askfit.engine.formula import Formula, values_at
from askfit.engine.own_formula import read_own_formula
from askfit.engine.points import Points
from askfit.engine.proposer import Proposer
from askfit.errors import AskfitError
from askfit.expr.tree import X
from askfit.metrics import errors
from askfit.seeds import random_stream
from askfit.sheets.measurements import read_measurements

Row = dict[str, Any]

FRESH_POINTS = 1000
RSS_DIGITS, STDERR_DIGITS = 6, 3


def evaluate_outside(kind: str, path: Path, proposer: Proposer, seed: int) -> pd.DataFrame:
    """One row a problem and arm. `subset` names the problem."""
    tests = {"formulas": _known_formulas, "nist": _nist_problems, "measured": _measurements}
    try:
        table = pd.DataFrame(tests[kind](path, proposer, seed))
    except (OSError, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise AskfitError(
            f"engine.test.{kind}: {path} is not as docs/engine.md says: {error!r}"
        ) from None
    if table.empty:
        raise AskfitError(f"engine.test.{kind}: {path} holds no problems.")
    return table.assign(test_set=kind)


def _known_formulas(path: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        truth, unknown = read_own_formula(row["expression"], "x1")
        if unknown:
            raise AskfitError(f"{path}: {row['name']} has the unknown name {unknown[0]}.")
        ((design, (low, high, size)),) = json.loads(row["train_spec"])["all"].items()
        rng = random_stream(seed, row["name"])
        # A grid's third number is its step, unless that is wider than the range.
        count = int(size) if design == "U" or size > high - low else round((high - low) / size) + 1
        x = rng.uniform(low, high, count) if design == "U" else np.linspace(low, high, count)
        y = values_at(truth, x)
        points = Points.of(x[np.isfinite(y)], y[np.isfinite(y)])
        found = discover_formulas(points, proposer, 1.0, 0).chosen
        fresh = low + (high - low) * rng.uniform(-0.5, 1.5, FRESH_POINTS)
        exact = errors.exact(values_at(truth, fresh), found(fresh), float(points.y.std()))
        yield {"arm": "engine", "subset": row["name"], "predicted": found.text(), "exact": exact}


def _nist_problems(folder: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        points, size = _read(folder / f"{name}.csv"), len(problem["parameters"])
        model, certified = read_own_formula(problem["model"]), problem["certified_rss"]
        near = dict(zip(problem["parameters"], problem["start2"], strict=True))
        for protocol, start in [("near_start", near), ("no_start", None)]:
            fitted = fit_points(points, model, start).chosen
            row = {"arm": "own_formula", "protocol": protocol, "subset": name}
            row["rss_matches"] = _agree(fitted.rss, certified, RSS_DIGITS)
            if start:  # otherwise like terms may have changed places
                stderr = {constant.name: constant.stderr for constant in fitted.constants}
                ours = [stderr[parameter] for parameter in problem["parameters"]]
                row["stderr_matches"] = _agree(ours, problem["certified_sd"], STDERR_DIGITS)
            yield row
        findings = discover_formulas(points, proposer, 1.0, 0)
        small = [f for f in findings.candidates if _size(f) <= size]
        listed = min(small or findings.candidates[:1], key=lambda formula: formula.rss)
        polynomial = np.polynomial.Chebyshev.fit(points.x, points.y, size - 1)
        chosen = findings.chosen
        answers = [
            ("engine", "chosen", chosen.rss, _size(chosen), chosen.text()),
            ("engine", "listed", listed.rss, _size(listed), listed.text()),
            ("polynomial", None, np.sum((polynomial(points.x) - points.y) ** 2), size, ""),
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
            }


def _size(formula: Formula) -> int:
    """Tidied constants count, and so does an origin for x."""
    nodes = formula.template.walk()
    origins = {n for n in nodes if n.op == "sub" and n.args[0] == X and n.args[1].op == "num"}
    return len(formula.constants) + len(origins)


def _agree(ours: Any, certified: Any, digits: int) -> bool:
    return bool(np.allclose(ours, certified, rtol=10.0**-digits, atol=0))


def _measurements(folder: Path, proposer: Proposer, seed: int) -> Iterator[Row]:
    for path in sorted(folder.glob("[!.]*.*")):
        points = _read(path)
        found = discover_formulas(points, proposer, 1.0, 0).chosen
        row = {"arm": "engine", "subset": path.stem, "predicted": found.text()}
        yield row | {"r2": errors.r2(points.y, found(points.x))} | shape(found, points)


@np.errstate(all="ignore")
def shape(formula: Formula, points: Points) -> Row:
    """Whether it is a line, whether it rises to a level, and its exponent if it is a pure power."""
    x = np.linspace(points.x[0], points.x[-1], 50)
    y, far = formula(x), formula(np.abs(x).max() * np.array([1e6, 1e12]))
    varies, tiny = X in formula.tree.walk(), 1e-9 * points.y_unit
    powers = np.diff(np.log(np.abs(y))) / np.diff(np.log(np.abs(x)))
    levels_off = abs(far[1] - far[0]) < 0.01 * points.y_unit and far[1] >= y[-1]
    return {
        "is_line": varies and bool(np.abs(np.diff(y, 2)).max() < tiny),
        "saturates": varies and bool((np.diff(y) >= 0).all() and levels_off),
        "power": powers[0] if np.ptp(powers) < 1e-6 else np.nan,
    }


def _read(path: Path) -> Points:
    table = read_measurements(path)
    return Points.of(table.x, table.y)
