"""`askfit fit`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from askfit.cli.output import print_json, print_text
from askfit.cli.parsing import each_value
from askfit.cli.progress import progress_line
from askfit.cli.report import report_lines
from askfit.cli.request import Request
from askfit.engine.comparing import Fit, compare
from askfit.engine.fitting import fit
from askfit.engine.groups.fit import fit_groups
from askfit.engine.result import Note
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.errors import AskfitError


def run_fit(
    request: Request,
    effort: float,
    search: bool,
    without: Sequence[str],
    by: str | None,
    shared: Sequence[str],
    log: str | None,
) -> None:
    """Read the table, fit it, print the result, and draw it if asked."""
    if shared and by is None:
        raise AskfitError("--shared ties constants across groups, so it needs --by.")
    if log and not request.plot:
        raise AskfitError("--log sets a plot's axes, so it needs --plot.")
    options, (data, notes, unread) = request.options, request.read(by=by)
    formulas = request.formulas(data)
    proposer = load_proposer(request.model) if request.model and (search or not formulas) else None
    fit_one: Fit = fit if by is None else partial(fit_groups, shared=shared)
    with progress_line() as report:
        options = replace(options, effort=effort, proposer=proposer, without=without, report=report)
        if len(formulas) + search > 1:
            ranking = compare(fit_one, data, options, formulas, search)
            result = ranking[0].result
        else:
            ranking, result = (
                [],
                fit_one(data, replace(options, formula=next(iter(formulas), None))),
            )
    fault = None
    try:
        result = result.deriving(each_value(request.derive))
    except AskfitError as error:
        if formulas and not ranking:
            raise
        fault = error  # nobody knew which formula would win, so show that first
    typed = [name for own in formulas if own.label in (request.formula or ()) for name in own.names]
    clashes = _on_columns(typed, [data.y_column.name, *unread])
    result = replace(result, notes=(*clashes, *result.notes))
    if request.json:
        record = result.to_json() | {"ranking": [entry.to_json() for entry in ranking]}
        print_json(record | {"notes": [*notes, *record["notes"]]})
    else:
        print_text("\n".join(report_lines(result, ranking)))
    if request.plot:
        from askfit.api.plots.fits import plot_fit

        plot_fit(result, request.plot, log, [entry.model for entry in ranking[1:]])
    if fault:
        raise fault


def _on_columns(constants: Sequence[str], columns: Sequence[str]) -> Iterator[Note]:
    names = {re.sub(r"\s*[(\[].*", "", column).casefold() for column in columns}
    for name in dict.fromkeys(constants):
        if name.casefold() in names:
            text = f"{name} is also a column, but it was fitted as one constant for all the rows."
            yield Note("column_fitted", f"{text} To make it an input, add --x.")
