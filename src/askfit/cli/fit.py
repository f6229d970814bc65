"""`askfit fit`."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from askfit.cli.request import Request
from askfit.engine.fitting import Options, fit
from askfit.engine.model import Constant, Model
from askfit.engine.own.formula import read_own_formula
from askfit.engine.result import FitResult, Note
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.errors import AskfitError
from askfit.text import aligned


def run_fit(request: Request, formula: str | None, start: list[str], effort: float) -> None:
    """Read the table, fit it, print the result, and draw it if asked."""
    starts, (data, notes, unread) = _read_starts(start), request.read()
    x_name, y_name = data.x_columns[0].name, data.y_column.name
    own = None if formula is None else read_own_formula(formula, [x_name])
    proposer = None if own else load_proposer(request.model)
    options = Options(own, starts, effort, request.seed, proposer)
    result = fit(data, replace(options, errors=request.errors, robust=request.robust))
    if own:
        result = replace(result, notes=(*_on_columns(own.names, [y_name, *unread]), *result.notes))
    latex = result.chosen.latex(with_y=True)
    record = result.to_json() | {"latex": latex, "points": len(result.data)}
    record |= {"x_name": x_name, "y_name": y_name}
    record["notes"] = [*notes, *(note.text for note in result.notes)]
    lines = [*_candidates(result), *_chosen(result.chosen), f"LaTeX: {latex}"]
    request.answer(data, record, lines + [f"\nNote: {note.text}" for note in result.notes])
    if request.plot:
        from askfit.api.plots import plot_fit

        plot_fit(result, request.plot)


def _on_columns(constants: Sequence[str], columns: Sequence[str]) -> Iterator[Note]:
    names = {re.sub(r"\s*[(\[].*", "", column).casefold() for column in columns}
    for name in constants:
        if name.casefold() in names:
            text = f"{name} is also a column, but it was fitted as one constant for all the rows."
            yield Note("column_fitted", text)


def _read_starts(texts: list[str]) -> dict[str, float]:
    starts: dict[str, float] = {}
    # One text may hold several, as in "a=1, b=2".
    for item in re.split(r"[\s,;]+(?=\w+\s*=)", " ".join(texts).strip()) if texts else []:
        name, _, value = (part.strip() for part in item.partition("="))
        if name in starts:
            raise AskfitError(f"--start gives {name} twice.")
        try:
            starts[name] = float(value)
        except ValueError:
            raise AskfitError(f"--start takes NAME=VALUE, as in a=1.5, not {item!r}.") from None
    return starts


def _candidates(result: FitResult) -> list[str]:
    if len(result.candidates) < 2:
        return []
    weighted = result.data.noise.has_sigmas
    rows = [["", "constants", "chi2" if weighted else "RSS", "nats", "formula"]]
    for model in result.candidates:
        misfit = model.chi2 if weighted else model.rss
        mark, size = ">" * (model is result.chosen), str(len(model.constants))
        rows.append([mark, size, f"{misfit:.3g}", f"{model.nats:+.1f}", model.text()])
    return [aligned(rows), "  (nats: description length above that of the chosen formula, >)", ""]


def _chosen(model: Model) -> list[str]:
    lines = [f"{model.data.y_column.in_formula} = {model.text()}", ""]
    if model.constants:
        rows = [["", c.name, "=", *_with_error(c)] for c in model.constants]
        lines += [f"As {model.text(with_numbers=False)}, with standard errors:", aligned(rows), ""]
    chi2 = "" if model.chi2 is None else f", chi2 {model.chi2:.6g}"
    kind, points = model.data.noise.kind, f"{len(model.data):,} points"
    return [*lines, f"RSS {model.rss:.8g}{chi2}, on {points}, with {kind} errors"]


def _with_error(constant: Constant) -> list[str]:
    """The value goes on to the third digit of its error."""
    value, error = constant.value, constant.stderr
    if constant.tidied and math.isfinite(error):
        return [f"{value:.12g}", f"tidied, from a fit with +/- {error:.2g}"]
    if not math.isfinite(error):
        return [f"{value:.6g}", "+/- unknown"]
    digits = (
        3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
        if value and error
        else 12
    )
    return [f"{value:.{min(max(digits, 3), 15)}g}", f"+/- {error:.3g}"]
