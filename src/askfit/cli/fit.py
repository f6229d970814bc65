"""A fit as text for people.

`askfit fit`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from askfit.cli.options import each_value
from askfit.cli.request import Request
from askfit.cli.terminal import print_json, print_text, progress_line
from askfit.errors import AskfitError
from askfit.fit.comparing import SEARCH, Fit, RankedFit, Result, compare
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.groups.result import SIGNIFICANCE, Difference, GroupedResult
from askfit.fit.model import Constant
from askfit.fit.parametric.laws import LAWS
from askfit.fit.result import FitResult, NamedLaw, Note
from askfit.search.univariate.proposer import load_proposer
from askfit.text import aligned


def report_lines(result: Result, ranking: Sequence[RankedFit]) -> list[str]:
    """Everything that `askfit fit` prints."""
    lines = _ranking(ranking)
    if isinstance(result, GroupedResult):
        models, whole = {f"{group.name}:  ": group.model for group in result.groups}, result.joint
    else:
        models, whole = {"": result.chosen}, result.chosen
        lines += _candidates(result)
    y = result.data.y_column.in_formula
    lines += [*(f"{label}{y} = {model.text()}" for label, model in models.items()), ""]
    if whole.constants:
        template = next(iter(models.values())).text(with_numbers=False)
        lines += [
            f"As {template}, with standard errors and 95% intervals:",
            *_table(whole.constants),
        ]
    if isinstance(result, FitResult) and result.law:
        lines += _law(result.law)
    if result.derived:
        lines += ["Derived:", *_table(result.derived)]
    noise, good = result.data.noise, result.goodness
    chi2 = f", chi2 {whole.chi2:.6g}" if noise.is_known else ""
    lines += [
        f"RSS {whole.rss:.8g}{chi2}, on {len(result.data):,} points, with {noise.kind} errors"
    ]
    numbers = {
        "R2": (good.r2, ".6g"),
        "residual SD": (good.residual_sd, ".3g"),
        "AICc": (good.aicc, ".1f"),
    }
    known = [
        f"{name} {value:{spec}}" for name, (value, spec) in numbers.items() if math.isfinite(value)
    ]
    lines += [", ".join([*known, f"{good.dof:,} degrees of freedom"])]
    lines += [f"LaTeX: {label}{model.latex(with_y=True)}" for label, model in models.items()]
    if isinstance(result, GroupedResult) and result.difference:
        lines += ["", _difference(result.difference)]
    return lines + [f"\nNote: {note.text}" for note in result.notes]


def in_keeping(value: float, error: float) -> str:
    """The value as far as the second digit of its error."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return "unknown" if math.isnan(value) else f"{value:.{6 if error else 12}g}"
    last = math.floor(math.log10(float(f"{error:.2g}"))) - 1
    first = math.floor(math.log10(abs(value) or error))
    last = max(last, first - 14)
    # A value far below its error keeps two digits, unless a zero with decimals shows its scale.
    if value and not round(value, -last) and not -6 < last < 0:
        return f"{float(f'{value:.2g}'):g}"
    if -5 < max(first, last + 1) < 7:
        return f"{round(value, -last) + 0.0:.{max(-last, 0)}f}"
    return f"{round(value, -last) + 0.0:.{max(first - last, 0)}e}"


def interval(low: float, high: float, error: float) -> str:
    """An open end is written as infinite."""
    if math.isnan(low) or math.isnan(high):
        return ""
    return f"[{in_keeping(low, error)}, {in_keeping(high, error)}]"


def _table(constants: Sequence[Constant]) -> list[str]:
    return [
        aligned([["", constant.name, "=", *_with_error(constant)] for constant in constants]),
        "",
    ]


def _with_error(constant: Constant) -> list[str]:
    value, error = constant.value, constant.stderr
    if constant.fixed:
        return [f"{value:.12g}", "fixed", "", ""]
    if not math.isfinite(error):
        return [f"{value:.6g}", "+/- unknown", "", ""]
    text = in_keeping(value, error)
    if constant.tidied or error < 1e-11 * abs(value):  # its zeros would say nothing
        text = f"{float(text):.12g}"
    ends = interval(constant.low, constant.high, max(error, 1e-11 * abs(value)))
    remark = "rounded" if constant.tidied else ""
    free = in_keeping(constant.free_value, max(error, 1e-11 * abs(value)))
    if math.isfinite(constant.free_value) and float(free) != float(text):
        remark = f"rounded from {free}" if constant.tidied else f"{free} with nothing rounded"
    return [text, f"+/- {in_keeping(error, error)}", ends, remark]


def _law(law: NamedLaw) -> list[str]:
    also = f" (also the {' and the '.join(law.aliases)})" if law.aliases else ""
    text = law.model.text(with_numbers=False)
    return [f"This is the {law.title}{also}, {text}:", *_table(law.model.constants)]


def _candidates(result: FitResult) -> list[str]:
    if len(result.candidates) < 2:
        return []
    weighted = result.data.noise.has_sigmas
    rows = [["", "constants", "chi2" if weighted else "RSS", "nats", "formula"]]
    for model in result.candidates:
        misfit = model.chi2 if weighted else model.rss
        mark, size = ">" * (model is result.chosen), str(model.size)
        rows.append([mark, size, f"{misfit:.3g}", f"{model.nats:+.1f}", model.text()])
    return [aligned(rows), "  (nats: description length above that of the chosen formula, >)", ""]


def _ranking(ranking: Sequence[RankedFit]) -> list[str]:
    if not ranking:
        return []
    rows = [["", "AICc", "nats", "weight", "formula"]]
    for entry in ranking:
        text = entry.model.text(with_numbers=False)
        is_typed = entry.name != SEARCH and entry.name not in {law.name for law in LAWS}
        numbers = f"{entry.result.goodness.aicc:.1f}", f"{entry.nats:+.1f}", f"{entry.weight:.2f}"
        rows.append(
            [">" * (entry is ranking[0]), *numbers, text if is_typed else f"{entry.name}: {text}"]
        )
    return [
        aligned(rows),
        "  (nats: half the AICc above the best's. The search also pays for its form)",
        "",
    ]


def _difference(found: Difference) -> str:
    degrees = f"{found.extra_dof}, {found.dof:g}" if found.test == "F" else str(found.extra_dof)
    test = f"{found.test}({degrees}) = {found.statistic:.3g}, p = {found.p:.2g}"
    if found.p < SIGNIFICANCE:
        return f"The groups differ: one curve for all fits worse ({test})."
    return f"The groups are not shown to differ: one curve for all fits about as well ({test})."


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
        from askfit.api.plots import plot_fit

        plot_fit(result, request.plot, log, [entry.model for entry in ranking[1:]])
    if fault:
        raise fault


def _on_columns(constants: Sequence[str], columns: Sequence[str]) -> Iterator[Note]:
    names = {re.sub(r"\s*[(\[].*", "", column).casefold() for column in columns}
    for name in dict.fromkeys(constants):
        if name.casefold() in names:
            text = f"{name} is also a column, but it was fitted as one constant for all the rows."
            yield Note("column_fitted", f"{text} To make it an input, add --x.")
