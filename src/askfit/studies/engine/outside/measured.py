"""The shape of the formula found for each table of real measurements."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.model import Model
from askfit.engine.options import Options
from askfit.engine.search.proposals.proposer import Proposer
from askfit.expr.tree import X
from askfit.io.measurements import read_measurements
from askfit.studies.common.metrics import errors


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
