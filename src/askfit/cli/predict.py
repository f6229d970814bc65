"""`askfit predict`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from askfit.cli.fit import in_keeping, interval
from askfit.cli.options import JOINER, each_value, find_input, read_numbers
from askfit.cli.terminal import print_json, print_text
from askfit.errors import AskfitError
from askfit.fit.intervals.curve import Curve, InversePrediction, predict_inverse
from askfit.fit.intervals.saved import Record, SavedFit
from askfit.fit.model import finite
from askfit.fit.result import describe_columns
from askfit.io.columns import clean_label, filled_columns, find_named, label_key
from askfit.io.reading import opened, read_points
from askfit.io.table import ReadOptions
from askfit.text import aligned

MAX_INVERSE = 1000


class Answers(NamedTuple):
    """One entry a point or a solution. With `--inverse`, the last three lists are about x."""

    X: np.ndarray  # (entries, variables)
    y: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    notes: list[str]
    groups: list[str] | None = None  # each row's label, if the rows were read off several curves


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


def at_rows(
    fits: Mapping[str, SavedFit],
    file: Path,
    x: Sequence[str],
    by: str | None,
    options: ReadOptions,
    level: float,
    kind: str,
) -> Answers:
    """Predict y for each row of a file. `fits` has one fit for each group, or else one named ""."""
    records, curves = zip(*fits.values(), strict=True)
    inputs = curves[0].x_columns
    if x and len(x) != len(inputs):
        raise AskfitError(f"The fit has {len(inputs)} inputs, so give --x so many times.")
    if "" not in fits and not (by := by or records[0].get("by")):
        raise AskfitError("This fit has groups. Name their column with --by, or one with --group.")
    ends = [curve.ends for curve in curves if curve.ends is not None]
    fitted = {column: [x for one in ends for x in one[:, i]] for i, column in enumerate(inputs)}
    with opened(file, options) as table:
        X = read_points(table, fitted, x)
        if by:
            option = "--group one label, or --by"
            cells = table.column(find_named(filled_columns(table), str(by), "column", option))
    for note in table.notes:
        typer.echo(note, err=True)
    if not by:
        return warned(forward(curves, X, level, kind), records)
    labels = [*map(clean_label, cells)]
    known = {label: _find_group(label, [*fits], options.labels) for label in set(labels)}
    places = np.array([known[label] for label in labels])
    found = forward(curves, X, level, kind, places)._replace(groups=labels)
    if unknown := [repr(label) for label in dict.fromkeys(labels) if known[label] < 0]:
        found.notes.append(
            f"The fit has no group {', '.join(unknown[:5])}, so those rows have no answer. "
            "--labels ignore-case matches other spellings, and --fill-down fills empty labels."
        )
    return warned(found, [records[place] for place in np.unique(places[places >= 0])])


def _find_group(label: str, names: list[str], mode: str | None) -> int:
    """Return the place of the group that has this label, or -1."""
    if label in names:
        return names.index(label)
    alike = [place for place, name in enumerate(names) if label_key(name) == label_key(label)]
    is_same_number = re.fullmatch(r"-?\d+\.0", label) and mode != "exact"
    return alike[0] if len(alike) == 1 and (mode == "ignore-case" or is_same_number) else -1


def forward(
    curves: Sequence[Curve],
    X: np.ndarray,
    level: float,
    kind: str,
    places: np.ndarray | None = None,
) -> Answers:
    """Predict y at each point, on the curve at its place in `curves`. The place -1 has none."""
    places = np.zeros(len(X), int) if places is None else places
    found, is_whole = np.full((4, len(X)), np.nan), ~np.isnan(X).any(axis=1)
    parts = [(curve, is_whole & (places == place)) for place, curve in enumerate(curves)]
    for curve, rows in parts:
        found[:, rows] = curve.predict(X[rows], level, kind)
    notes = _on_range([(curve, X[rows]) for curve, rows in parts], len(X))
    if count := np.count_nonzero(~is_whole):
        notes.append(f"{count:,} of the {len(X):,} rows lack a number, and so have no answer.")
    if count := np.count_nonzero(~np.isfinite(found[0]) & is_whole & (places >= 0)):
        notes.append(f"The formula has no value at {count:,} of the {len(X):,} points.")
    y, stderr, low, high = found
    return Answers(X, y, stderr, low, high, notes)


def warned(found: Answers, records: Iterable[Record]) -> Answers:
    """Add the warnings that these saved fits were made with to the notes."""
    warnings = dict.fromkeys(text for record in records for text in record["warnings"])
    return found._replace(notes=[*found.notes, *(f"From the fit: {text}" for text in warnings)])


def backward(curve: Curve, wanted: Sequence[str], level: float, kind: str) -> Answers:
    """Each x at which the curve has one of these y."""
    ys = [y for text in wanted for y in read_numbers("--inverse", text)]
    if len(ys) > MAX_INVERSE or not np.isfinite(ys).all():
        raise AskfitError(f"--inverse takes up to {MAX_INVERSE:,} finite numbers.")
    curve.predict(np.empty((0, len(curve.x_columns))), level, kind)  # checks those two
    solved: list[tuple[float, InversePrediction]] = []
    notes, name = [], curve.y_column.name or "y"
    for y in ys:
        readings = predict_inverse(curve, y, level, kind)
        solved += [(y, reading) for reading in readings]
        if not readings:
            notes.append(
                f"There is no solution for {name} = {y:.15g}: the curve does not reach it."
            )
        elif len(readings) > 1:
            notes.append(f"There are several solutions for {name} = {y:.15g}: {len(readings)}.")
    x, *rest = (
        np.array([reading for _, reading in solved]).reshape(-1, len(InversePrediction._fields)).T
    )
    if np.isinf(rest[1:]).any():
        notes.append("An interval is open where the band never leaves that y.")
    y_found = np.array([y for y, _ in solved])
    notes += _on_range([(curve, x[:, None])], len(x))
    return Answers(x[:, None], y_found, rest[0], rest[1], rest[2], notes)


def _on_range(parts: Sequence[tuple[Curve, np.ndarray]], total: int) -> list[str]:
    """Each part is a curve, and the points that were read off it."""
    notes, count = [], 0
    for curve, X in parts:
        if curve.ends is None:
            return ["This fit was saved before askfit had bands. Fit it again for those."]
        if not curve.members and (len(X) or len(parts) == 1):
            notes = ["The fit had no point to spare, so its errors are unknown."]
        count += int(np.count_nonzero(((curve.ends[0] > X) | (curve.ends[1] < X)).any(axis=1)))
    if count:
        notes.append(f"{count:,} of {total:,} lie beyond the range of the data.")
    return notes


def print_answers(
    curve: Curve, found: Answers, is_inverse: bool, level: float, kind: str, as_json: bool
) -> None:
    """As lists, or as a table."""
    X, y, stderr, low, high, notes, groups = found
    if as_json:
        points = [list(map(finite, point)) for point in X.tolist()]
        record = {"x": [point[0] for point in points] if X.shape[1] == 1 else points}
        lists = {"y": y, "stderr": stderr, "low": low, "high": high}
        record |= {key: list(map(finite, values.tolist())) for key, values in lists.items()}
        about = {"kind": kind, "level": level, "notes": notes}
        about |= {} if groups is None else {"groups": groups}
        print_json(record | about | describe_columns(curve.x_columns, curve.y_column))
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
    if groups is not None:
        rows = [[label, *row] for label, row in zip(["group", *groups], rows, strict=True)]
    print_text("\n".join([*[aligned(rows)] * bool(len(y)), *(f"Note: {note}" for note in notes)]))
