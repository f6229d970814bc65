"""`askfit suggest`."""

from typing import Any

from askfit.api.suggestions import Adviser, as_box
from askfit.cli.request import Request
from askfit.sheets.grid import list_lines
from askfit.text import aligned


def run_suggest(request: Request, bounds: tuple[float, float], count: int, strategy: str) -> None:
    """Read the table, print the next points with their reasons, and draw them if asked."""
    adviser = Adviser(
        as_box(bounds), strategy, request.model, request.seed, request.errors, request.robust
    )
    data, notes, _ = request.read(allow_empty=True)
    advice = adviser.advise(data, count)
    chosen, name = advice.X[:, 0].tolist(), data.x_columns[0].in_formula
    aside = [] if advice.wild is None else sorted(advice.wild.lines.tolist())
    told = [f"Set aside {list_lines(aside)}, as far from the formulas that fit."] if aside else []
    if not request.errors and advice.errors in ("relative", "poisson"):
        told.append(f"The scatter grows with y, so the errors were taken to be {advice.errors}.")
    record: dict[str, Any] = {"x": chosen, "reasons": advice.reasons, "strategy": strategy}
    record |= {"notes": [*notes, *told], "set_aside": aside}
    rows = [["", f"{name} = {x:.15g}", why] for x, why in zip(chosen, advice.reasons, strict=True)]
    request.answer(
        data, record, ["Measure next:", aligned(rows), *(f"\nNote: {note}" for note in told)]
    )
    if request.plot:
        from askfit.api.plots import plot_advice

        plot_advice(data, advice, adviser.box, request.plot)
