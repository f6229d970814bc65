"""This module writes a fit as text for a terminal, and as Markdown for a notebook.

Both are written from the fit's JSON record, so a fit that was saved and loaded reads the same. A
record of an earlier format version lacks some keys, and then has a shorter report.
"""

import math
import re
from collections.abc import Iterator, Sequence

from askfit.api.fitted import Fit
from askfit.fit.comparing import SEARCH
from askfit.fit.intervals.saved import Record
from askfit.fit.model import Constant
from askfit.fit.parametric.laws import LAWS
from askfit.text import aligned

# A standard error below this fraction of its value is taken for floating-point noise.
MIN_RELATIVE_ERROR = 1e-11
KNOWN_ERRORS = ("given", "poisson", "binomial")  # With these, chi-squared tests the fit.
NOTABLE_WIDENING = 1.15  # The report mentions standard errors that grew by more than this factor.
MAX_TYPESET = 6  # A notebook shows the equations of this many groups, or else only their template.


def text_report(fit: Fit) -> str:
    """Return what `askfit fit` prints."""
    record, lines = fit.record, []
    if record.get("ranking"):
        lines += _ranking_table(record["ranking"])
    if len(record.get("candidates", [])) > 1:
        lines += _candidate_table(record["candidates"])
    models = {f"{group['name']}:  ": group for group in record.get("groups", [])} or {"": record}
    y_name = fit.y_column.in_formula if fit.y_column.name else "y"
    lines += [*(f"{prefix}{y_name} = {model['text']}" for prefix, model in models.items()), ""]
    if constants := record.get("constants"):
        template = (record.get("peaks") or {}).get("title") or record["template_text"]
        lines.append(f"As {template}, with standard errors and 95% intervals:")
        lines += _constant_table(constants)
    if law := record.get("law"):
        aliases = f" (also the {' and the '.join(law['aliases'])})" if law.get("aliases") else ""
        lines.append(
            f"This is the {law.get('title', law['name'])}{aliases}, {law['template_text']}:"
        )
        lines += _constant_table(law["constants"])
    if record.get("derived"):
        lines += ["Derived:", *_constant_table(record["derived"])]
    lines += _goodness_of_fit(record)
    lines += [f"LaTeX: {prefix}{m['latex']}" for prefix, m in models.items() if m.get("latex")]
    if record.get("difference"):
        lines += ["", _describe_group_test(record["difference"])]
    return "\n".join(lines + [f"\nNote: {note}" for note in record.get("notes", [])])


def markdown_report(fit: Fit) -> str:
    """Return the typeset formula, the table of constants, the statistics and the notes."""
    record = fit.record
    models = record.get("groups") or [record]
    parts = []
    for model in models if len(models) <= MAX_TYPESET and not record.get("peaks") else []:
        parts += [f"**{_escaped(model['name'])}**"] if fit.labels else []
        parts.append(f"$${model['latex']}$$" if model.get("latex") else _escaped(model["text"]))
    if (constants := all_constants(record)) and record.get("template_latex"):
        parts.append(f"$${record['template_latex']}$$")
    if law := record.get("law"):
        parts.append(
            _escaped(f"This is the {law.get('title', law['name'])}, {law['template_text']}.")
        )
    if constants:
        rows = [[c.name, *_constant_cells(c)] for c in constants]
        table = ["| Name | Value | Standard error | 95% interval | |", "|---|--:|--:|---|---|"]
        parts.append("\n".join(table + [f"| {' | '.join(map(_escaped, row))} |" for row in rows]))
    sentences = [f"{line}." for line in _goodness_of_fit(record)]
    sentences += [_describe_group_test(record["difference"])] if record.get("difference") else []
    parts.append(_escaped(" ".join(sentences)))
    return "\n\n".join(parts + [f"- {_escaped(note)}" for note in record.get("notes", [])])


def all_constants(record: Record) -> list[Constant]:
    """Return the formula's constants, those of a law that it is, and the derived quantities."""
    law = record.get("law") or {"constants": []}
    entries = [*record.get("constants", []), *law["constants"], *record.get("derived", [])]
    return [Constant.from_json(entry) for entry in entries]


def _escaped(text: str) -> str:
    """Return one line that neither Markdown, nor HTML, nor MathJax reads as anything but text."""
    line = re.sub(r"[\\`*_\[\]<>&|~#]", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
    return line.replace("$", "<span>&#36;</span>")


def _ranking_table(ranking: Sequence[Record]) -> list[str]:
    """Tabulate the formulas that were compared, with the best first."""
    rows = [["", "AICc", "score", "weight", "formula"]]
    for entry in ranking:
        text = entry["template_text"]
        if entry["name"] == SEARCH or entry["name"] in {law.name for law in LAWS}:
            text = f"{entry['name']}: {text}"
        numbers = _number(entry["aicc"], ".1f"), _number(entry["nats"], "+.1f")
        rows.append([">" if entry is ranking[0] else "", *numbers, f"{entry['weight']:.2f}", text])
    legend = "half the AICc, plus the description length of a searched form, in nats above the best"
    return [aligned(rows), f"  (score: {legend})", ""]


def _candidate_table(candidates: Sequence[Record]) -> list[str]:
    """Tabulate the search's candidates from simple to accurate, and mark the chosen one."""
    misfit = "rss" if all(model["chi2"] is None for model in candidates) else "chi2"
    rows = [["", "constants", misfit.replace("rss", "RSS"), "description length", "formula"]]
    for model in candidates:
        numbers = str(model["size"]), _number(model[misfit], ".3g"), _number(model["nats"], "+.1f")
        rows.append([">" if model["chosen"] else "", *numbers, model["text"]])
    legend = "  (> marks the chosen formula. Description lengths are in nats, relative to it.)"
    return [aligned(rows), legend, ""]


def _constant_table(entries: Sequence[Record]) -> list[str]:
    """Tabulate constants or derived quantities, with an empty line below them."""
    rows = []
    for constant in map(Constant.from_json, entries):
        value, error, *others = _constant_cells(constant)
        rows.append(
            ["", constant.name, "=", value, error if constant.fixed else f"+/- {error}", *others]
        )
    return [aligned(rows), ""]


def _constant_cells(constant: Constant) -> list[str]:
    """Return four cells: the value, its standard error, its interval and a remark on rounding."""
    value, error = constant.value, constant.stderr
    if constant.fixed:
        return [f"{value:.12g}", "fixed", "", ""]
    if not math.isfinite(error):
        return [f"{value:.6g}", "unknown", "", ""]
    text = format_value(value, error)
    resolution = max(error, MIN_RELATIVE_ERROR * abs(value))
    if constant.tidied or error < resolution:  # Trailing zeros would say nothing here.
        text = f"{float(text):.12g}"
    interval = format_interval(constant.low, constant.high, resolution)
    remark = "rounded" if constant.tidied else ""
    free = format_value(constant.free_value, resolution)
    if math.isfinite(constant.free_value) and float(free) != float(text):
        remark = f"rounded from {free}" if constant.tidied else f"{free} in the free fit"
    return [text, format_value(error, error), interval, remark]


def _goodness_of_fit(record: Record) -> Iterator[str]:
    """Yield lines on what was fitted, and on how well. A statistic appears only if it is finite."""
    parts = [f"RSS {_number(record.get('rss'), '.8g')}"]
    if record.get("errors") in KNOWN_ERRORS:
        parts.append(f"chi2 {_number(record['chi2'], '.6g')}")
    if "points" in record:
        subjects = f" from {record['subjects']:,} subjects" if record.get("subjects") else ""
        where = f" where {record['where']}" if record.get("where") else ""
        parts.append(f"on {record['points']:,} points{subjects}{where}")
    if "errors" in record:
        in_x = " in y, and given errors in x" if record.get("x_errors") else ""
        parts.append(f"with {record['errors']} errors{in_x}")
    yield ", ".join(parts)
    specs = [("R2", "r2", ".6g"), ("residual SD", "residual_sd", ".3g"), ("AICc", "aicc", ".1f")]
    parts = [
        f"{name} {record[key]:{spec}}" for name, key, spec in specs if record.get(key) is not None
    ]
    if "dof" in record:  # The intervals of repeated measures have fewer, which vary.
        dof = [] if record.get("subjects") else [f"{record['dof']:,} degrees of freedom"]
        yield ", ".join(parts + dof)
    if (widening := record.get("widening") or 1) > NOTABLE_WIDENING and not record["subjects"]:
        reason = "errors that may be correlated, unequal or larger than stated"
        yield f"Standard errors are up to {widening:.2g} times the usual ones, for {reason}"
    if test := record.get("lack_of_fit"):
        yield f"Lack of fit against the replicates: {_describe_test({'test': 'F'} | test)}"


def _describe_group_test(difference: Record) -> str:
    """State whether the groups differ, with the statistic and the p-value of the test."""
    test = _describe_test(difference)
    if difference["differ"]:
        return f"The groups differ: one curve for all fits worse ({test})."
    return f"The groups are not shown to differ: one curve for all fits about as well ({test})."


def _describe_test(test: Record) -> str:
    dof = f"{test['extra_dof']}" + (f", {test['dof']:g}" if test["test"] == "F" else "")
    statistic, p = _number(test["statistic"], ".3g"), _number(test["p"], ".2g")
    return f"{test['test']}({dof}) = {statistic}, p = {p}"


def _number(value: float | None, spec: str) -> str:
    """Format a number of a record, in which null stands for one that is too large."""
    return format(math.inf if value is None else value, spec)


def format_value(value: float, error: float) -> str:
    """Write a value, rounded at the second significant digit of its standard error.

    For example, 12.1143 with an error of 0.185 gives "12.11". The value gets 12 significant digits
    if its error is zero, and 6 if its error is not finite.
    """
    if not (math.isfinite(value) and 0 < error < math.inf):
        return "unknown" if math.isnan(value) else f"{value:.{6 if error else 12}g}"
    # These are the powers of ten of the first and the last digit to show.
    first = math.floor(math.log10(abs(value) or error))
    last = math.floor(math.log10(float(f"{error:.2g}"))) - 1
    last = max(last, first - 14)  # A float holds 15 digits.
    rounded = round(value, -last) + 0.0  # Adding zero turns -0.0 into 0.0.
    # A value far below its error keeps two digits, unless a zero with decimals shows its scale.
    if value and not rounded and not -6 < last < 0:
        return f"{float(f'{value:.2g}'):g}"
    if -5 < max(first, last + 1) < 7:  # Only very small and very large numbers get an exponent.
        return f"{rounded:.{max(-last, 0)}f}"
    return f"{rounded:.{max(first - last, 0)}e}"


def format_interval(low: float, high: float, error: float) -> str:
    """Write "[low, high]" with the digits that suit `error`, or "" if an end is unknown.

    An open end is written as inf.
    """
    if math.isnan(low) or math.isnan(high):
        return ""
    return f"[{format_value(low, error)}, {format_value(high, error)}]"
