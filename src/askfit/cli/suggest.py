"""`askfit suggest`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from askfit.api.suggestions import Suggester, as_box
from askfit.cli.options import JOINER, each_value, find_input, read_numbers
from askfit.cli.request import Request
from askfit.cli.terminal import print_json, print_text
from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.error_models import CURVE_DEPENDENT
from askfit.errors import AskfitError
from askfit.fit.result import describe_columns
from askfit.io.table import list_lines
from askfit.text import aligned


def run_suggest(
    request: Request, ranges: Sequence[str], allowed: Sequence[str], count: int, strategy: str
) -> None:
    """Read the table, print the next points with their reasons, and draw them if asked."""
    bounds = [read_numbers("--range", text) for text in ranges]
    options, (data, notes, _) = request.options, request.read(allow_empty=True)
    if (
        not len(data)
        and not request.x
        and data.variables < (wanted := max(len(bounds), len(allowed)))
    ):
        data = replace(Dataset.of(np.empty((0, wanted)), np.empty(0)), y_column=data.y_column)
    box, derive = _read_box(data, bounds, allowed), each_value(request.derive)
    adviser = Suggester(box, strategy, request.model, options, request.formulas(data), derive)
    advice = adviser.advise(data, count)
    aside = [] if advice.outliers is None else sorted(advice.outliers.lines.tolist())
    told = [f"Set aside {list_lines(aside)}, as far from the formulas that fit."] if aside else []
    if not request.errors and advice.errors in CURVE_DEPENDENT:
        told.append(f"The scatter grows with y, so the errors were taken to be {advice.errors}.")
    if request.json:
        chosen = advice.X[:, 0] if data.variables == 1 else advice.X
        record: dict[str, Any] = {"x": chosen.tolist(), "reasons": advice.reasons}
        record |= {"strategy": strategy, "notes": [*notes, *told], "set_aside": aside}
        print_json(record | describe_columns(data.x_columns, data.y_column))
    else:
        rows = [
            [
                "",
                *(f"{c.in_formula} = {x:.15g}" for c, x in zip(data.x_columns, point, strict=True)),
                why,
            ]
            for point, why in zip(advice.X, advice.reasons, strict=True)
        ]
        print_text("\n".join(["Measure next:", aligned(rows), *(f"\nNote: {n}" for n in told)]))
    if request.plot:
        from askfit.api.plots import plot_advice

        plot_advice(data, advice, box, request.plot)


def _read_box(data: Dataset, bounds: list[list[float]], allowed: Sequence[str]) -> Box:
    """Ranges go to the inputs in order: to all of them, or to those that have no settings."""
    names = [column.name for column in data.x_columns]
    lists: list[list[str]] = []  # a new one starts with each option, and with each name
    for text in allowed:
        for place, value in enumerate(text.split(JOINER)):
            lists += [[]] * (not place or "=" in value)
            lists[-1] = [*lists[-1], value]
    settings: dict[str, list[float]] = {}
    for place, values in enumerate(lists):
        name, _, numbers = " ".join(values).rpartition("=")
        if not name and len(lists) != len(names):
            raise AskfitError(f"Give --allowed once for each input, or name one: {names[0]}=1,2,5.")
        own = names[find_input("--allowed", name, names) if name else place]
        if own in settings:
            raise AskfitError(f"--allowed gives {own} twice.")
        settings[own] = read_numbers("--allowed", numbers, expects_commas=bool(name))
    open_names = names if len(bounds) == len(names) else [n for n in names if n not in settings]
    if len(bounds) != len(open_names):
        raise AskfitError(
            f"Give one --range LOW HIGH for each input, in order: {', '.join(open_names or names)}."
        )
    ranges = dict(zip(open_names, bounds, strict=True))
    return as_box([ranges.get(name) for name in names], [settings.get(name) for name in names])
