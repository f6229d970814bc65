"""A fit as text for people."""

import math
from collections.abc import Sequence

from askfit.engine.comparing import SEARCH, Entry, Result
from askfit.engine.groups.difference import SIGNIFICANCE, Difference
from askfit.engine.groups.result import GroupedResult
from askfit.engine.model import Constant
from askfit.engine.own.laws import LAWS
from askfit.engine.result import FitResult, NamedLaw
from askfit.text import aligned


def report_lines(result: Result, ranking: Sequence[Entry]) -> list[str]:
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


def _ranking(ranking: Sequence[Entry]) -> list[str]:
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
