"""This module does the work of `askfit predict`: it parses the points, and prints the answers.

The command has three modes. `predict_at` gives y at points on the command line, `predict_file`
gives y for each row of a table, and `solve_for_x` gives x at chosen values of y, as in
calibration. Each leaves the arithmetic to a `Fit`, which explains `level` and `kind`.
"""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

from askfit.api.fitted import Fit, Predictions
from askfit.api.report import MIN_RELATIVE_ERROR, format_interval, format_value
from askfit.cli.options import parse_numbers
from askfit.cli.terminal import print_json, print_text
from askfit.errors import AskfitError
from askfit.fit.model import finite
from askfit.fit.result import describe_columns
from askfit.io.columns import clean_label, filled_columns, find_by_name, label_key
from askfit.io.reading import open_table, read_points
from askfit.io.table import ReadOptions
from askfit.text import aligned, find_input


def predict_at(fit: Fit, at: Sequence[str], level: float, kind: str) -> Predictions:
    """Predict y at the points in the values of `--at`.

    They are either numbers in the order of the inputs, or NAME=NUMBERS for each input. There, a
    lone number repeats.
    """
    names = [column.name for column in fit.curve.x_columns]
    if any("=" in value for value in at):
        columns = _parse_named_inputs(at, names)
        if len(columns) < len(names) or len({len(values) for values in columns.values()} - {1}) > 1:
            raise AskfitError(
                f"--at needs one value, or equally many, of each of {', '.join(names)}."
            )
        X = np.column_stack(np.broadcast_arrays(*(columns[index] for index in sorted(columns))))
    else:
        X = _parse_ordered_points(at, names)
    if not np.isfinite(X).all():
        raise AskfitError("--at takes finite numbers.")
    return fit.predict(X, level, kind)


def _parse_named_inputs(at: Sequence[str], names: Sequence[str]) -> dict[int, list[float]]:
    """Return the numbers of each input by its index, from values such as T=350,310 and P=2."""
    columns: dict[int, list[float]] = {}
    unnamed, *parts = re.split(r"(?:^|,) *([^,=]+)=", ", ".join(at))
    if unnamed:
        raise AskfitError(f"In --at, {unnamed!r} has no name. Name every input, or none.")
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        numbers = parse_numbers("--at", text, expects_commas=True)
        columns.setdefault(find_input("--at", name, names), []).extend(numbers)
    return columns


def _parse_ordered_points(at: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return (points, variables) from values such as 350,2 and 310,4, or from single numbers."""
    lists = [parse_numbers("--at", value, expects_commas=len(names) > 1) for value in at]
    has_partial_point = any(len(numbers) > 1 and len(numbers) % len(names) for numbers in lists)
    if has_partial_point or sum(map(len, lists)) % len(names):
        raise AskfitError(f"Each point of --at needs {len(names)} numbers: {','.join(names)}.")
    return np.concatenate(lists).reshape(-1, len(names))


def predict_file(
    fit: Fit,
    file: Path,
    x: Sequence[str],
    by: str | None,
    options: ReadOptions,
    level: float,
    kind: str,
) -> Predictions:
    """Predict y for each row of a file, in order.

    `x` and `by` name the file's input columns and group column, if they differ from the fit's.
    """
    if by and not fit.labels:
        raise AskfitError("This fit has no groups, so drop --by.")
    if x and len(x) != len(fit.x_columns):
        raise AskfitError(f"The fit has {len(fit.x_columns)} inputs, so give --x that many times.")
    if fit.labels and not (by := by or fit.record.get("by")):
        raise AskfitError("This fit has groups. Name their column with --by, or one with --group.")
    ends = [end for curve in fit.curves.values() if curve.ends is not None for end in curve.ends]
    extremes = {column: [end[index] for end in ends] for index, column in enumerate(fit.x_columns)}
    with open_table(file, options) as table:
        X = read_points(table, extremes, x)
        if by:
            option = "--group one label, or --by"  # This completes "Give ... one of the columns".
            cells = table.column(find_by_name(filled_columns(table), str(by), "column", option))
    for note in table.notes:
        typer.echo(note, err=True)
    if not by:
        return fit.predict(X, level, kind)
    labels = [clean_label(cell) for cell in cells]
    matched = {label: _find_group(label, fit.labels, options.labels) for label in labels}
    predictions = fit.predict(X, level, kind, [matched[label] for label in labels])
    if unknown := [repr(label) for label in matched if not matched[label]]:
        predictions.notes.append(
            f"The fit has no group {', '.join(unknown[:5])}, so those rows have no prediction. "
            "--labels ignore-case matches other spellings, and --fill-down fills empty labels."
        )
    return predictions._replace(groups=labels)


def _find_group(label: str, names: list[str], mode: str | None) -> str:
    """Return the name of the group with this label, or "" if none. `mode` is that of --labels."""
    if label in names:
        return label
    similar = [name for name in names if label_key(name) == label_key(label)]
    # Programs write the group 7 as 7.0.
    may_differ = mode == "ignore-case" or (mode != "exact" and re.fullmatch(r"-?\d+\.0", label))
    return similar[0] if len(similar) == 1 and may_differ else ""


def solve_for_x(
    fit: Fit, inverse: Sequence[str], at: Sequence[str], pools: bool, level: float, kind: str
) -> Predictions:
    """Find each x at which the curve reaches a y of `--inverse`, with the inputs of `--at` held."""
    names = [column.name for column in fit.x_columns]
    if at and (len(names) == 1 or not all("=" in value for value in at)):
        raise AskfitError(
            "Give one of --at, --file and --inverse. With several inputs, --inverse also takes "
            "--at NAME=VALUE for each input that is held."
        )
    columns = _parse_named_inputs(at, names) if at else {}
    if any(len(values) > 1 for values in columns.values()):
        raise AskfitError("With --inverse, --at takes one value for each input that is held.")
    targets = [y for text in inverse for y in parse_numbers("--inverse", text)]
    held = {index: values[0] for index, values in columns.items()}
    return fit.inverse(np.array(targets), level, kind, held, pools)


def print_predictions(
    fit: Fit, result: Predictions, level: float, kind: str, as_json: bool
) -> None:
    """Print the predictions as JSON lists or as a table."""
    if not as_json:
        interval_title = f"{100 * level:g}% {kind} interval"
        lines = [_format_table(fit, result, interval_title)] if len(result.y) else []
        print_text("\n".join([*lines, *(f"Note: {note}" for note in result.notes)]))
        return
    points = [list(map(finite, point)) for point in result.X.tolist()]
    record = {"x": [point[0] for point in points] if result.X.shape[1] == 1 else points}
    for key in ("y", "stderr", "low", "high"):
        record[key] = list(map(finite, getattr(result, key).tolist()))
    details = {"kind": kind, "level": level, "notes": result.notes}
    if result.solved_for is not None:
        details["solved_for"] = fit.x_columns[result.solved_for].name
    if result.groups is not None:
        details["groups"] = result.groups
    print_json(record | details | describe_columns(fit.x_columns, fit.y_column))


def _format_table(fit: Fit, result: Predictions, interval_title: str) -> str:
    """Tabulate what the user gave, then what was predicted, with its error and its interval."""
    names = [*(column.name for column in fit.x_columns), fit.y_column.name or "y"]
    answer = -1 if result.solved_for is None else result.solved_for
    names.append(names.pop(answer))
    table = np.column_stack([result.X, result.y])
    given, predicted = np.delete(table, answer, axis=1), table[:, answer]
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
