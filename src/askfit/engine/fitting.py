"""The one way in to a fit, for the command line and for Python."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np

from askfit.engine.cautions import cautions
from askfit.engine.discovery import Findings, discover_formulas
from askfit.engine.own_fit import fit_own_formula
from askfit.engine.own_formula import OwnFormula
from askfit.engine.points import Points
from askfit.engine.proposer import load_proposer
from askfit.errors import InputError

MOST_EFFORT = 100


@np.errstate(all="ignore")
def fit_points(
    points: Points,
    formula: OwnFormula | None = None,
    start: Mapping[str, float] | None = None,
    effort: float = 1.0,
    model: Path | None = None,
    seed: int = 0,
    x_name: str = "x",
) -> Findings:
    if not isinstance(effort, Real) or not 0 < float(effort) <= MOST_EFFORT:
        raise InputError(f"The effort should be above 0, and at most {MOST_EFFORT}.")
    if len(points) < 2:
        raise InputError(f"A fit needs at least 2 points, not {len(points)}.")
    if formula:
        findings = fit_own_formula(formula, points, {} if start is None else start, effort, seed)
    elif start:
        raise InputError("Starting values need a formula of your own.")
    else:
        findings = discover_formulas(points, load_proposer(model), effort, seed)
    notes = *findings.notes, *cautions(findings, x_name, searched=not formula)
    return replace(findings, notes=notes)
