"""This module runs `askfit fit`, and writes its result as a text report.

`run_fit` reads the table, passes it to `askfit.fit`, and prints or draws what comes back.
`report_lines` lays out the report, and the functions below it each write one section.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from askfit.cli.request import Request
from askfit.cli.terminal import (
    MIN_RELATIVE_ERROR,
    format_interval,
    format_value,
    print_json,
    print_text,
    progress_line,
)
from askfit.errors import AskfitError
from askfit.fit.comparing import SEARCH, Fit, RankedFit, Result, compare
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.groups.result import SIGNIFICANCE, Difference, GroupedResult
from askfit.fit.model import Constant, Model
from askfit.fit.parametric.laws import LAWS
from askfit.fit.result import FitResult, NamedLaw, Note
from askfit.search.univariate.proposer import load_proposer
from askfit.text import aligned


def run_fit(
    request: Request,
    effort: float,
    search: bool,
    without: Sequence[str],
    by: str | None,
    shared: Sequence[str],
    log: str | None,
) -> None:
    """Read the table, fit it, print the result, and draw it if asked.

    The arguments after `request` are the command-line options of those names.
    """
    if shared and by is None:
        raise AskfitError("--shared ties constants across groups, so it needs --by.")
    if log and not request.plot:
        raise AskfitError("--log sets a plot's axes, so it needs --plot.")
    options = request.fit_options()
    data, file_notes, other_columns = request.read_table(by=by)
    formulas = request.formulas(data)
    proposer = load_proposer(request.model) if request.model and (search or not formulas) else None
    fit_one: Fit = fit if by is None else partial(fit_groups, shared=shared)
    ranking: list[RankedFit] = []
    with progress_line() as report:
        options = replace(options, effort=effort, proposer=proposer, without=without, report=report)
        if len(formulas) > 1 or (formulas and search):
            ranking = compare(fit_one, data, options, formulas, search)
            result = ranking[0].result
        else:
            result = fit_one(data, replace(options, formula=formulas[0] if formulas else None))
    derive_error = None
    try:
        result = result.deriving(request.derive or [])
    except AskfitError as error:
        if formulas and not ranking:
            raise
        derive_error = error  # The user could not know which formula would win, so show it first.
    typed = [formula for formula in formulas if formula.label in (request.formula or ())]
    constants = [name for formula in typed for name in formula.names]
    clashes = _name_clash_notes(constants, [data.y_column.name, *other_columns])
    result = replace(result, notes=(*clashes, *result.notes))
    if request.json:
        record = result.to_json() | {"ranking": [entry.to_json() for entry in ranking]}
        print_json(record | {"notes": [*file_notes, *record["notes"]]})
    else:
        print_text("\n".join(report_lines(result, ranking)))
    if request.plot:
        from askfit.api.plots import plot_fit  # Matplotlib is slow to import.

        plot_fit(result, request.plot, log, runners_up=[entry.model for entry in ranking[1:]])
    if derive_error:
        raise derive_error


def _name_clash_notes(constants: Sequence[str], columns: Sequence[str]) -> Iterator[Note]:
    """Yield a note for each constant that has a column's name, and may be meant as an input."""
    names_without_units = {re.sub(r"\s*[(\[].*", "", column).casefold() for column in columns}
    for name in dict.fromkeys(constants):
        if name.casefold() in names_without_units:
            text = f"{name} is also a column, but it was fitted as one constant for all the rows."
            yield Note("column_fitted", f"{text} To make it an input, add --x.")


def report_lines(result: Result, ranking: Sequence[RankedFit]) -> list[str]:
    """Return the lines of the text report. `ranking` is empty unless formulas were compared."""
    lines = _ranking_table(ranking) if ranking else []
    # `models` maps a prefix for its lines to each curve. `joint` is the fit to all the rows.
    if isinstance(result, GroupedResult):
        models, joint = {f"{group.name}:  ": group.model for group in result.groups}, result.joint
    else:
        models, joint = {"": result.chosen}, result.chosen
        lines += _candidate_table(result) if len(result.candidates) > 1 else []
    y_name = result.data.y_column.in_formula
    lines += [*(f"{prefix}{y_name} = {model.text()}" for prefix, model in models.items()), ""]
    if joint.constants:
        template = next(iter(models.values())).text(with_numbers=False)
        lines.append(f"As {template}, with standard errors and 95% intervals:")
        lines += _constant_table(joint.constants)
    if isinstance(result, FitResult) and result.law:
        lines += _law_section(result.law)
    if result.derived:
        lines += ["Derived:", *_constant_table(result.derived)]
    lines += _goodness_of_fit(result, joint)
    lines += [f"LaTeX: {prefix}{model.latex(with_y=True)}" for prefix, model in models.items()]
    if isinstance(result, GroupedResult) and result.difference:
        lines += ["", _describe_group_test(result.difference)]
    return lines + [f"\nNote: {note.text}" for note in result.notes]


def _ranking_table(ranking: Sequence[RankedFit]) -> list[str]:
    """Tabulate the formulas that were compared, with the best first."""
    rows = [["", "AICc", "score", "weight", "formula"]]
    for entry in ranking:
        text = entry.model.text(with_numbers=False)
        if entry.name == SEARCH or entry.name in {law.name for law in LAWS}:
            text = f"{entry.name}: {text}"
        numbers = f"{entry.result.goodness.aicc:.1f}", f"{entry.nats:+.1f}", f"{entry.weight:.2f}"
        rows.append([">" if entry is ranking[0] else "", *numbers, text])
    legend = "half the AICc, plus the description length of a searched form, in nats above the best"
    return [aligned(rows), f"  (score: {legend})", ""]


def _candidate_table(result: FitResult) -> list[str]:
    """Tabulate the search's candidates from simple to accurate, and mark the chosen one."""
    is_weighted = result.data.noise.has_sigmas
    rows = [["", "constants", "chi2" if is_weighted else "RSS", "description length", "formula"]]
    for model in result.candidates:
        misfit = model.chi2 if is_weighted else model.rss
        mark = ">" if model is result.chosen else ""
        rows.append([mark, str(model.size), f"{misfit:.3g}", f"{model.nats:+.1f}", model.text()])
    legend = "  (> marks the chosen formula. Description lengths are in nats, relative to it.)"
    return [aligned(rows), legend, ""]


def _constant_table(constants: Sequence[Constant]) -> list[str]:
    """Tabulate constants or derived quantities, with an empty line below them."""
    rows = [["", constant.name, "=", *_constant_cells(constant)] for constant in constants]
    return [aligned(rows), ""]


def _constant_cells(constant: Constant) -> list[str]:
    """Return four cells: the value, its standard error, its interval and a remark on rounding."""
    value, error = constant.value, constant.stderr
    if constant.fixed:
        return [f"{value:.12g}", "fixed", "", ""]
    if not math.isfinite(error):
        return [f"{value:.6g}", "+/- unknown", "", ""]
    text = format_value(value, error)
    resolution = max(error, MIN_RELATIVE_ERROR * abs(value))
    if constant.tidied or error < resolution:  # Trailing zeros would say nothing here.
        text = f"{float(text):.12g}"
    interval = format_interval(constant.low, constant.high, resolution)
    remark = "rounded" if constant.tidied else ""
    free = format_value(constant.free_value, resolution)
    if math.isfinite(constant.free_value) and float(free) != float(text):
        remark = f"rounded from {free}" if constant.tidied else f"{free} with nothing rounded"
    return [text, f"+/- {format_value(error, error)}", interval, remark]


def _law_section(law: NamedLaw) -> list[str]:
    """Name the law that the formula was recognised as, and tabulate the law's constants."""
    aliases = f" (also the {' and the '.join(law.aliases)})" if law.aliases else ""
    text = law.model.text(with_numbers=False)
    return [f"This is the {law.title}{aliases}, {text}:", *_constant_table(law.model.constants)]


def _goodness_of_fit(result: Result, joint: Model) -> list[str]:
    """Return two lines of statistics. R2, the residual SD and AICc appear only where finite."""
    noise, goodness = result.data.noise, result.goodness
    chi2 = f", chi2 {joint.chi2:.6g}" if noise.is_known else ""
    misfit = f"RSS {joint.rss:.8g}{chi2}, on {len(result.data):,} points, with {noise.kind} errors"
    statistics = [
        ("R2", goodness.r2, ".6g"),
        ("residual SD", goodness.residual_sd, ".3g"),
        ("AICc", goodness.aicc, ".1f"),
    ]
    parts = [f"{name} {value:{spec}}" for name, value, spec in statistics if math.isfinite(value)]
    return [misfit, ", ".join([*parts, f"{goodness.dof:,} degrees of freedom"])]


def _describe_group_test(difference: Difference) -> str:
    """State whether the groups differ, with the statistic and the p-value of the test."""
    dof = f"{difference.extra_dof}" + (f", {difference.dof:g}" if difference.test == "F" else "")
    test = f"{difference.test}({dof}) = {difference.statistic:.3g}, p = {difference.p:.2g}"
    if difference.p < SIGNIFICANCE:
        return f"The groups differ: one curve for all fits worse ({test})."
    return f"The groups are not shown to differ: one curve for all fits about as well ({test})."
