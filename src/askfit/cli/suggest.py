"""This module runs `askfit suggest`, which says where to measure next.

It turns `--range` and `--allowed` into the region that can be measured, lets a `Suggester` choose
points in that region, and prints each point with the reason for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from askfit.api.inputs import as_strings, read_formulas
from askfit.api.suggestions import Suggester, as_box
from askfit.cli.options import parse_numbers
from askfit.cli.request import Request
from askfit.cli.terminal import print_json, print_text
from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.error_models import CURVE_DEPENDENT
from askfit.errors import AskfitError
from askfit.fit.result import describe_columns
from askfit.io.table import list_lines
from askfit.text import aligned, find_input


def run_suggest(
    request: Request, ranges: Sequence[str], allowed: Sequence[str], count: int, strategy: str
) -> None:
    """Read the table, print the next `count` points with their reasons, and draw them if asked.

    Each text in `ranges` and `allowed` describes one input, as "0 10" or "P=1,2,5" does.
    """
    bounds = [parse_numbers("--range", text) for text in ranges]
    settings = request.settings()
    data, file_notes, _ = request.read_table(allow_empty=True)
    variables = max(len(bounds), len(allowed))
    if not len(data) and not request.arguments["x"] and data.variables < variables:
        # An empty table takes its number of inputs from the options.
        data = replace(Dataset.of(np.empty((0, variables)), np.empty(0)), y_column=data.y_column)
    box = _parse_box([column.name for column in data.x_columns], bounds, allowed)
    formulas = read_formulas(as_strings(settings.formula), as_strings(settings.law), data)
    checkpoint, derive = request.arguments["model"], as_strings(settings.derive)
    suggester = Suggester(box, strategy, checkpoint, settings.options(), formulas, derive)
    result = suggester.suggest(data, count)
    excluded = [] if result.outliers is None else sorted(result.outliers.lines.tolist())
    notes = []
    if excluded:
        notes.append(f"Excluded outliers, far from the formulas that fit: {list_lines(excluded)}.")
    if not settings.errors and result.errors in CURVE_DEPENDENT:
        notes.append(f"The scatter grows with y, so the errors were taken to be {result.errors}.")
    if request.arguments["json"]:
        points = result.X[:, 0] if data.variables == 1 else result.X
        record: dict[str, Any] = {"x": points.tolist(), "reasons": result.reasons}
        record |= {"strategy": strategy, "notes": [*file_notes, *notes], "set_aside": excluded}
        print_json(record | describe_columns(data.x_columns, data.y_column))
    else:
        names, rows = [column.in_formula for column in data.x_columns], []
        for point, reason in zip(result.X, result.reasons, strict=True):
            values = [f"{name} = {x:.15g}" for name, x in zip(names, point, strict=True)]
            rows.append(["", *values, reason])
        print_text("\n".join(["Measure next:", aligned(rows), *(f"\nNote: {n}" for n in notes)]))
    if request.plot:
        from askfit.api.plots.suggestions import plot_suggestions  # Matplotlib is slow to import.

        plot_suggestions(data, result, box, request.plot)


def _parse_box(names: list[str], bounds: list[list[float]], allowed: Sequence[str]) -> Box:
    """Return the region that can be measured, for the inputs with these names.

    A list of allowed settings belongs to the input that it names, or else to the input at its
    position. The `bounds` go in order to all the inputs, or to those that have no such list.
    """
    settings: dict[str, list[float]] = {}
    for position, text in enumerate(allowed):
        alias, _, numbers = text.rpartition("=")
        if not alias and len(allowed) != len(names):
            raise AskfitError(f"Give --allowed once for each input, or name one: {names[0]}=1,2,5.")
        name = names[find_input("--allowed", alias, names) if alias else position]
        if name in settings:
            raise AskfitError(f"--allowed gives {name} twice.")
        settings[name] = parse_numbers("--allowed", numbers, expects_commas=bool(alias))
    bounded = names if len(bounds) == len(names) else [n for n in names if n not in settings]
    if len(bounds) != len(bounded):
        raise AskfitError(
            f"Give one --range LOW HIGH for each input, in order: {', '.join(bounded or names)}."
        )
    ranges = dict(zip(bounded, bounds, strict=True))
    return as_box([ranges.get(name) for name in names], [settings.get(name) for name in names])
