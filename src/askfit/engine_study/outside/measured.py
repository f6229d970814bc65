"""The shape of the formula found for each table of real measurements."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.discovery import discover_formulas
from askfit.engine.formula import Formula
from askfit.engine.points import Points
from askfit.engine.proposer import Proposer
from askfit.expr.tree import X
from askfit.metrics import errors
from askfit.sheets.measurements import read_measurements


def measured_shapes(folder: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob("[!.]*.*")):
        table = read_measurements(path)
        points = Points.of(table.x, table.y)
        found = discover_formulas(points, proposer, 1.0, 0).chosen
        row = {"arm": "engine", "subset": path.stem, "predicted": found.text()}
        yield row | {"r2": errors.r2(points.y, found(points.x))} | _shape(found, points)


@np.errstate(all="ignore")
def _shape(formula: Formula, points: Points) -> dict[str, Any]:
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
