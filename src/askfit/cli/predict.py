"""`askfit predict`."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from askfit.cli.parsing import JOINER, each_value, find_input, read_numbers
from askfit.cli.report import in_keeping, interval
from askfit.cli.request import print_json
from askfit.engine.intervals.curve import Curve
from askfit.engine.intervals.inverse import Reading, read_off
from askfit.engine.model import finite
from askfit.engine.result import about_columns
from askfit.errors import AskfitError
from askfit.io.measurements import read_inputs
from askfit.text import aligned

MOST_INVERSE = 1000


class Answers(NamedTuple):
    """One entry a point or a solution. With `--inverse`, the last three lists are about x."""

    X: np.ndarray  # (entries, variables)
    y: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    notes: list[str]


def points_typed(curve: Curve, at: Sequence[str]) -> np.ndarray:
    """(points, variables), from numbers in the inputs' order, or from NAME=NUMBERS for each."""
    names, values = [column.name for column in curve.x_columns], each_value(at)
    if any("=" in value for value in values):
        columns: list[list[float]] = [[] for _ in names]
        first, *parts = re.split(rf"(?:^|[,{JOINER}])([^,={JOINER}]+)=", JOINER.join(values))
        for name, listed in zip([first, *parts[::2]], ["", *parts[1::2]], strict=True):
            if name:
                columns[find_input("--at", name, names)] += read_numbers("--at", listed, True)
        try:
            X = np.column_stack(np.broadcast_arrays(*columns))
        except ValueError:
            X = np.empty((0, 0))
        if not len(X):
            raise AskfitError(
                f"--at needs one value, or equally many, of each of {', '.join(names)}."
            )
    else:
        groups = [read_numbers("--at", value, len(names) > 1) for value in values]
        sizes = {len(group) % len(names) for group in groups if len(group) > 1}
        if sizes - {0} or len(numbers := np.concatenate(groups)) % len(names):
            raise AskfitError(f"Each point of --at needs {len(names)} numbers: {','.join(names)}.")
        X = numbers.reshape(-1, len(names))
    if not np.isfinite(X).all():
        raise AskfitError("--at takes finite numbers.")
    return X


def points_in_file(
    curve: Curve, file: Path, named: Sequence[str], encoding: str | None, sheet: str | None
) -> np.ndarray:
    """(rows, variables) in the file's order."""
    if named and len(named) != len(curve.x_columns):
        raise AskfitError(f"The fit has {len(curve.x_columns)} inputs, so give --x so many times.")
    X, notes = read_inputs(file, curve.x_columns, named, encoding, sheet)
    for note in notes:
        typer.echo(note, err=True)
    return X


def forward(curve: Curve, X: np.ndarray, level: float, kind: str) -> Answers:
    """y at each point."""
    found = curve.predict(X, level, kind)
    notes = _on_range(curve, X)
    if count := np.count_nonzero(gaps := np.isnan(X).any(axis=1)):
        notes.append(f"{count:,} of the {len(X):,} rows have an empty cell, and so no answer.")
    if count := np.count_nonzero(~np.isfinite(found.y) & ~gaps):
        notes.append(f"The formula has no value at {count:,} of the {len(X):,} points.")
    return Answers(X, *found, notes)


def backward(curve: Curve, wanted: Sequence[str], level: float, kind: str) -> Answers:
    """Each x at which the curve has one of these y."""
    ys = [y for text in wanted for y in read_numbers("--inverse", text)]
    if len(ys) > MOST_INVERSE or not np.isfinite(ys).all():
        raise AskfitError(f"--inverse takes up to {MOST_INVERSE:,} finite numbers.")
    curve.predict(np.empty((0, len(curve.x_columns))), level, kind)  # checks those two
    solved: list[tuple[float, Reading]] = []
    notes, name = [], curve.y_column.name or "y"
    for y in ys:
        readings = read_off(curve, y, level, kind)
        solved += [(y, reading) for reading in readings]
        if not readings:
            notes.append(
                f"There is no solution for {name} = {y:.15g}: the curve does not reach it."
            )
        elif len(readings) > 1:
            notes.append(f"There are several solutions for {name} = {y:.15g}: {len(readings)}.")
    x, *rest = np.array([reading for _, reading in solved]).reshape(-1, len(Reading._fields)).T
    if np.isinf(rest[1:]).any():
        notes.append("An interval is open where the band never leaves that y.")
    y_found = np.array([y for y, _ in solved])
    return Answers(
        x[:, None], y_found, rest[0], rest[1], rest[2], notes + _on_range(curve, x[:, None])
    )


def _on_range(curve: Curve, X: np.ndarray) -> list[str]:
    if curve.ends is None:
        return ["This fit was saved before askfit had bands. Fit it again for those."]
    notes = ["The fit had no point to spare, so its errors are unknown."] * (not curve.members)
    if count := np.count_nonzero(((curve.ends[0] > X) | (curve.ends[1] < X)).any(axis=1)):
        notes.append(f"{count:,} of {len(X):,} lie beyond the range of the data.")
    return notes


def print_answers(
    curve: Curve, found: Answers, is_inverse: bool, level: float, kind: str, as_json: bool
) -> None:
    """As lists, or as a table."""
    X, y, stderr, low, high, notes = found
    if as_json:
        points = [list(map(finite, point)) for point in X.tolist()]
        record = {"x": [point[0] for point in points] if X.shape[1] == 1 else points}
        lists = {"y": y, "stderr": stderr, "low": low, "high": high}
        record |= {key: list(map(finite, values.tolist())) for key, values in lists.items()}
        about = {"kind": kind, "level": level, "notes": notes}
        print_json(record | about | about_columns(curve.x_columns, curve.y_column))
        return
    names = [column.name for column in curve.x_columns], [curve.y_column.name or "y"]
    given, answers = (y[:, None], X[:, 0]) if is_inverse else (X, y)
    rows = [
        [*names[is_inverse], *names[not is_inverse], "stderr", f"{100 * level:g}% {kind} interval"]
    ]
    for known, value, error, *ends in zip(given, answers, stderr, low, high, strict=True):
        digits = max(error, 1e-11 * abs(value)) if math.isfinite(error) else error
        spread = (
            [in_keeping(error, error), interval(ends[0], ends[1], digits)]
            if math.isfinite(value)
            else ["", ""]
        )
        rows.append([*(f"{x:.15g}" for x in known), in_keeping(value, digits), *spread])
    typer.echo("\n".join([*[aligned(rows)] * bool(len(y)), *(f"Note: {note}" for note in notes)]))
