"""`askfit suggest`."""

from askfit.api.suggestions import Adviser, as_box
from askfit.cli.request import Request
from askfit.text import aligned


def run_suggest(request: Request, bounds: tuple[float, float], count: int, strategy: str) -> None:
    """Read the table, print the next points with their reasons, and draw them if asked."""
    adviser = Adviser(as_box(bounds), strategy, request.model, request.seed)
    data, notes = request.read(allow_empty=True)
    advice = adviser.advise(data, count)
    chosen, name = advice.X[:, 0].tolist(), data.x_columns[0].in_formula
    record = {"x": chosen, "reasons": advice.reasons, "strategy": strategy, "notes": notes}
    rows = [["", f"{name} = {x:.15g}", why] for x, why in zip(chosen, advice.reasons, strict=True)]
    request.answer(record, ["Measure next:", aligned(rows)])
    if request.plot:
        from askfit.api.plots import plot_advice

        plot_advice(data, advice, adviser.box, request.plot)
