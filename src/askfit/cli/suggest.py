"""`askfit suggest`."""

from askfit.api.suggestions import Adviser, as_span
from askfit.cli.request import PLOT_DPI, Request, aligned, shown
from askfit.engine.points import Points


def run_suggest(request: Request, bounds: tuple[float, float], count: int, strategy: str) -> None:
    adviser = Adviser(as_span(bounds), strategy, request.model, request.seed)
    table = request.read(allow_empty=True)
    advice = adviser.advise(Points.of(table.x, table.y, table.sigma), count)
    chosen, reasons = map(list, zip(*advice.suggestions, strict=True))
    record = {"x": chosen, "reasons": reasons, "strategy": strategy, "notes": table.notes}
    name = shown(table.x_name)
    rows = [["", f"{name} = {x:.15g}", reason] for x, reason in advice.suggestions]
    request.answer(record, ["Measure next:", *aligned(rows)])
    if request.plot:
        from askfit.figures.measurements import plot_advice
        from askfit.figures.style import save

        save(plot_advice(table, advice, bounds), [request.plot], PLOT_DPI)
