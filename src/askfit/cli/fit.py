"""`askfit fit`."""

import math
import re

from askfit.api.report import as_record
from askfit.cli.request import PLOT_DPI, Request, aligned, shown
from askfit.engine.discovery import Findings
from askfit.engine.fitting import fit_points
from askfit.engine.formula import Constant
from askfit.engine.latex import as_latex, latex_name
from askfit.engine.own_formula import read_own_formula
from askfit.engine.points import Points
from askfit.errors import AskfitError


def run_fit(request: Request, formula: str | None, start: list[str], effort: float) -> None:
    starts, table = _read_starts(start), request.read()
    own = None if formula is None else read_own_formula(formula, table.x_name)
    points = Points.of(table.x, table.y, table.sigma)
    x_name, y_name = shown(table.x_name), shown(table.y_name)
    findings = fit_points(points, own, starts, effort, request.model, request.seed, x_name)
    latex = f"{latex_name(table.y_name)} = {as_latex(findings.chosen.tree, table.x_name)}"
    record = as_record(findings) | {"latex": latex, "points": len(points)}
    record |= {"x_name": table.x_name, "y_name": table.y_name}
    record["notes"] = [*table.notes, *findings.notes]
    lines = [
        *_candidates(findings, x_name),
        *_chosen(findings, x_name, y_name, len(points)),
        f"LaTeX: {latex}",
        *(f"\nNote: {note}" for note in findings.notes),
    ]
    request.answer(record, lines)
    if request.plot:
        from askfit.figures.measurements import plot_fit
        from askfit.figures.style import save

        title = f"{y_name} = {findings.chosen.text(x_name)}"
        save(plot_fit(table, findings.chosen, findings.rivals, title), [request.plot], PLOT_DPI)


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


def _candidates(findings: Findings, x_name: str) -> list[str]:
    if len(findings.candidates) < 2:
        return []
    weighted = findings.chosen.chi2 is not None
    rows = [["", "constants", "chi2" if weighted else "RSS", "nats", "formula"]]
    for formula in findings.candidates:
        misfit = formula.chi2 if weighted else formula.rss
        mark, size = ">" * (formula is findings.chosen), str(len(formula.constants))
        rows.append([mark, size, f"{misfit:.3g}", f"{formula.nats:+.1f}", formula.text(x_name)])
    return [*aligned(rows), "  (nats: description length above that of the chosen formula, >)", ""]


def _chosen(findings: Findings, x_name: str, y_name: str, points: int) -> list[str]:
    chosen = findings.chosen
    lines = [f"{y_name} = {chosen.text(x_name)}", ""]
    if chosen.constants:
        rows = [["", c.name, "=", *_with_error(c)] for c in chosen.constants]
        lines += [f"As {chosen.template_text(x_name)}, with standard errors:", *aligned(rows), ""]
    chi2 = "" if chosen.chi2 is None else f", chi2 {chosen.chi2:.6g}"
    return [*lines, f"RSS {chosen.rss:.8g}{chi2}, on {points:,} points"]


def _with_error(constant: Constant) -> list[str]:
    """The value goes on to the third digit of its error."""
    value, error = constant.value, constant.stderr
    if constant.tidied:
        return [f"{value:.12g}", f"tidied, from a fit with +/- {error:.2g}"]
    if not math.isfinite(error):
        return [f"{value:.6g}", "+/- unknown"]
    digits = (
        3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
        if value and error
        else 12
    )
    return [f"{value:.{min(max(digits, 3), 15)}g}", f"+/- {error:.3g}"]
