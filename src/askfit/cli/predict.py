"""This module does the work of `askfit predict`, which uses a saved fit.

The command has three modes. `predict_at` gives y at points on the command line, `predict_file`
gives y for each row of a table, and `solve_for_x` gives x at chosen values of y, as in
calibration. Each returns `Predictions`, which `print_predictions` prints.

Throughout, `level` is the intervals' confidence level, and `kind` is "confidence" for the curve
itself or "prediction" for a new measurement.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from askfit.cli.options import find_input, parse_numbers
from askfit.cli.terminal import (
    MIN_RELATIVE_ERROR,
    format_interval,
    format_value,
    print_json,
    print_text,
)
from askfit.errors import AskfitError
from askfit.fit.intervals.curve import Curve, InversePrediction, predict_inverse
from askfit.fit.intervals.saved import Record, SavedFit
from askfit.fit.model import finite
from askfit.fit.result import describe_columns
from askfit.io.columns import clean_label, filled_columns, find_by_name, label_key
from askfit.io.reading import open_table, read_points
from askfit.io.table import ReadOptions
from askfit.text import aligned

MAX_INVERSE_VALUES = 1000
NO_GROUP = -1  # This is the curve index of a row whose label matches none of the fit's groups.


class Predictions(NamedTuple):
    """These arrays have one entry for each point, or with `--inverse` for each solution.

    `stderr` and the interval from `low` to `high` describe y, or with `--inverse` they describe x.
    An entry that is not known is NaN.
    """

    X: np.ndarray  # (entries, variables)
    y: np.ndarray  # (entries,), as are the next three
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    notes: list[str]
    groups: list[str] | None = None  # Each row has a label if the rows use their groups' curves.


def predict_at(saved: SavedFit, at: Sequence[str], level: float, kind: str) -> Predictions:
    """Predict y at the points in the values of `--at`.

    They are either numbers in the order of the inputs, or NAME=NUMBERS for each input.
    """
    record, curve = saved
    names = [column.name for column in curve.x_columns]
    is_named = any("=" in value for value in at)
    X = _parse_named_points(at, names) if is_named else _parse_ordered_points(at, names)
    if not np.isfinite(X).all():
        raise AskfitError("--at takes finite numbers.")
    return _with_fit_warnings(_predict([curve], X, level, kind), [record])


def _parse_named_points(at: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return (points, variables) from values such as T=350,310 and P=2. A lone number repeats."""
    columns: list[list[float]] = [[] for _ in names]
    unnamed, *parts = re.split(r"(?:^|,) *([^,=]+)=", ", ".join(at))
    if unnamed:
        raise AskfitError(f"In --at, {unnamed!r} has no name. Name every input, or none.")
    for name, numbers in zip(parts[::2], parts[1::2], strict=True):
        index = find_input("--at", name, names)
        columns[index] += parse_numbers("--at", numbers, expects_commas=True)
    if not all(columns) or len({len(column) for column in columns} - {1}) > 1:
        raise AskfitError(f"--at needs one value, or equally many, of each of {', '.join(names)}.")
    return np.column_stack(np.broadcast_arrays(*columns))


def _parse_ordered_points(at: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return (points, variables) from values such as 350,2 and 310,4, or from single numbers."""
    lists = [parse_numbers("--at", value, expects_commas=len(names) > 1) for value in at]
    has_partial_point = any(len(numbers) > 1 and len(numbers) % len(names) for numbers in lists)
    if has_partial_point or sum(map(len, lists)) % len(names):
        raise AskfitError(f"Each point of --at needs {len(names)} numbers: {','.join(names)}.")
    return np.concatenate(lists).reshape(-1, len(names))


def predict_file(
    fits: Mapping[str, SavedFit],
    file: Path,
    x: Sequence[str],
    by: str | None,
    options: ReadOptions,
    level: float,
    kind: str,
) -> Predictions:
    """Predict y for each row of a file, in order.

    `fits` maps each group's label to its fit. A single fit for all rows has the label "". `x` and
    `by` name the file's input columns and group column, if they differ from the fit's.
    """
    records, curves = zip(*fits.values(), strict=True)
    inputs = curves[0].x_columns
    if x and len(x) != len(inputs):
        raise AskfitError(f"The fit has {len(inputs)} inputs, so give --x that many times.")
    if "" not in fits and not (by := by or records[0].get("by")):
        raise AskfitError("This fit has groups. Name their column with --by, or one with --group.")
    ends = [end for curve in curves if curve.ends is not None for end in curve.ends]
    extremes = {column: [end[index] for end in ends] for index, column in enumerate(inputs)}
    with open_table(file, options) as table:
        X = read_points(table, extremes, x)
        if by:
            option = "--group one label, or --by"  # This completes "Give ... one of the columns".
            cells = table.column(find_by_name(filled_columns(table), str(by), "column", option))
    for note in table.notes:
        typer.echo(note, err=True)
    if not by:
        return _with_fit_warnings(_predict(curves, X, level, kind), records)
    labels = [clean_label(cell) for cell in cells]
    index_of = {label: _find_group(label, list(fits), options.labels) for label in set(labels)}
    indices = np.array([index_of[label] for label in labels])
    predictions = _predict(curves, X, level, kind, indices)._replace(groups=labels)
    if unknown := [repr(label) for label in dict.fromkeys(labels) if index_of[label] == NO_GROUP]:
        predictions.notes.append(
            f"The fit has no group {', '.join(unknown[:5])}, so those rows have no prediction. "
            "--labels ignore-case matches other spellings, and --fill-down fills empty labels."
        )
    used = np.unique(indices[indices != NO_GROUP])
    return _with_fit_warnings(predictions, [records[index] for index in used])


def _find_group(label: str, names: list[str], mode: str | None) -> int:
    """Return the index of the group with this label, or `NO_GROUP`. `mode` is that of --labels."""
    if label in names:
        return names.index(label)
    similar = [index for index, name in enumerate(names) if label_key(name) == label_key(label)]
    # Programs write the group 7 as 7.0.
    may_differ = mode == "ignore-case" or (mode != "exact" and re.fullmatch(r"-?\d+\.0", label))
    return similar[0] if len(similar) == 1 and may_differ else NO_GROUP


def _predict(
    curves: Sequence[Curve], X: np.ndarray, level: float, kind: str, indices: np.ndarray | int = 0
) -> Predictions:
    """Predict y at X, which is (points, variables) and has NaN for a missing value.

    `indices` says which of the curves to use: one for all the points, or (points,).
    """
    values = np.full((4, len(X)), np.nan)  # The rows are y, stderr, low and high.
    is_complete = ~np.isnan(X).any(axis=1)
    parts = []
    for index, curve in enumerate(curves):
        rows = is_complete & (indices == index)
        values[:, rows] = curve.predict(X[rows], level, kind)
        parts.append((curve, X[rows]))
    y, stderr, low, high = values
    notes = _reliability_notes(parts, len(X))
    if count := np.count_nonzero(~is_complete):
        notes.append(f"{count:,} of the {len(X):,} rows lack a number, and so have no prediction.")
    if count := np.count_nonzero(~np.isfinite(y) & is_complete & (indices != NO_GROUP)):
        notes.append(f"The formula has no value at {count:,} of the {len(X):,} points.")
    return Predictions(X, y, stderr, low, high, notes)


def solve_for_x(saved: SavedFit, inverse: Sequence[str], level: float, kind: str) -> Predictions:
    """Find each x at which a curve of one variable reaches a y in the values of `--inverse`."""
    record, curve = saved
    targets = [y for text in inverse for y in parse_numbers("--inverse", text)]
    if len(targets) > MAX_INVERSE_VALUES or not np.isfinite(targets).all():
        raise AskfitError(f"--inverse takes up to {MAX_INVERSE_VALUES:,} finite numbers.")
    curve.predict(np.empty((0, len(curve.x_columns))), level, kind)  # This checks level and kind.
    solutions: list[InversePrediction] = []
    y, notes, name = [], [], curve.y_column.name or "y"
    for target in targets:
        roots = predict_inverse(curve, target, level, kind)
        solutions += roots
        y += [target] * len(roots)
        equation = f"{name} = {target:.15g}"
        if not roots:
            notes.append(f"There is no solution for {equation}: the curve does not reach it.")
        elif len(roots) > 1:
            notes.append(f"There are several solutions for {equation}: {len(roots)}.")
    x, stderr, low, high = np.array(solutions).reshape(-1, len(InversePrediction._fields)).T
    if np.isinf([low, high]).any():
        notes.append("An interval is open where the band never leaves that y.")
    notes += _reliability_notes([(curve, x[:, None])], len(x))
    predictions = Predictions(x[:, None], np.array(y), stderr, low, high, notes)
    return _with_fit_warnings(predictions, [record])


def _reliability_notes(parts: Sequence[tuple[Curve, np.ndarray]], total: int) -> list[str]:
    """Note any missing intervals, and how many of the `total` points are extrapolations.

    Each part pairs a curve with the (points, variables) at which it was used.
    """
    notes, outside = [], 0
    for curve, X in parts:
        if curve.ends is None:
            return ["This fit was saved before askfit had bands. Fit it again for those."]
        if not curve.members and (len(X) or len(parts) == 1):
            notes = ["The fit has no degrees of freedom left, so its errors are unknown."]
        outside += int(np.count_nonzero(((curve.ends[0] > X) | (curve.ends[1] < X)).any(axis=1)))
    if outside:
        notes.append(f"{outside:,} of {total:,} lie beyond the range of the data.")
    return notes


def _with_fit_warnings(predictions: Predictions, records: Iterable[Record]) -> Predictions:
    """Add the warnings that are stored in these saved fits to the notes, each one once."""
    warnings = dict.fromkeys(text for record in records for text in record["warnings"])
    notes = [*predictions.notes, *(f"From the fit: {text}" for text in warnings)]
    return predictions._replace(notes=notes)


def print_predictions(
    curve: Curve, result: Predictions, level: float, kind: str, is_inverse: bool, as_json: bool
) -> None:
    """Print the predictions as JSON lists or as a table. `curve` supplies the columns' names."""
    if not as_json:
        interval_title = f"{100 * level:g}% {kind} interval"
        lines = [_format_table(curve, result, interval_title, is_inverse)] if len(result.y) else []
        print_text("\n".join([*lines, *(f"Note: {note}" for note in result.notes)]))
        return
    points = [list(map(finite, point)) for point in result.X.tolist()]
    record = {"x": [point[0] for point in points] if result.X.shape[1] == 1 else points}
    for key in ("y", "stderr", "low", "high"):
        record[key] = list(map(finite, getattr(result, key).tolist()))
    details = {"kind": kind, "level": level, "notes": result.notes}
    if result.groups is not None:
        details["groups"] = result.groups
    print_json(record | details | describe_columns(curve.x_columns, curve.y_column))


def _format_table(curve: Curve, result: Predictions, interval_title: str, is_inverse: bool) -> str:
    """Tabulate what the user gave, then what was predicted, with its error and its interval."""
    x_names, y_name = [column.name for column in curve.x_columns], curve.y_column.name or "y"
    names = [y_name, *x_names] if is_inverse else [*x_names, y_name]
    given, predicted = (result.y[:, None], result.X[:, 0]) if is_inverse else (result.X, result.y)
    rows = [[*names, "stderr", interval_title]]
    for row, (value, error) in enumerate(zip(predicted, result.stderr, strict=True)):
        resolution = max(error, MIN_RELATIVE_ERROR * abs(value)) if math.isfinite(error) else error
        interval = format_interval(result.low[row], result.high[row], resolution)
        uncertainty = [format_value(error, error), interval] if math.isfinite(value) else ["", ""]
        given_cells = [f"{number:.15g}" for number in given[row]]
        rows.append([*given_cells, format_value(value, resolution), *uncertainty])
    if result.groups is not None:
        rows = [[label, *row] for label, row in zip(["group", *result.groups], rows, strict=True)]
    return aligned(rows)
