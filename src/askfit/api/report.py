"""Findings as plain values, for JSON and for the estimator's attributes."""

import math
from typing import Any

from askfit.engine.discovery import Findings
from askfit.engine.formula import Formula


def as_record(findings: Findings) -> dict[str, Any]:
    candidates = [
        _formula(formula) | {"chosen": formula is findings.chosen}
        for formula in findings.candidates
    ]
    rivals = list(map(_formula, findings.rivals))
    extras = {"candidates": candidates, "rivals": rivals, "notes": list(findings.notes)}
    return _formula(findings.chosen) | extras


def _formula(formula: Formula) -> dict[str, Any]:
    return {
        "formula": formula.sympy_text(),
        "template": formula.template_text(),
        "rss": _finite(formula.rss),
        "chi2": _finite(formula.chi2),
        "nats": formula.nats,
        "constants": [c._asdict() | {"stderr": _finite(c.stderr)} for c in formula.constants],
    }


def _finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None
