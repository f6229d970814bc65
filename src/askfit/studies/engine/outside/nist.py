"""NIST's nonlinear regression problems, with their formulas and without."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.fitting import fit
from askfit.engine.model import Model
from askfit.engine.options import Options
from askfit.engine.own.formula import read_own_formula
from askfit.engine.own.knowledge import Knowledge
from askfit.engine.search.proposals.proposer import Proposer
from askfit.expr.tree import X
from askfit.studies.engine.outside.measured import read_in_x

RSS_DIGITS, STDERR_DIGITS = 6, 3


def nist_problems(folder: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """Rows for each problem: with its model, with none, and with a polynomial of that size."""
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        data, size = read_in_x(folder / f"{name}.csv"), len(problem["parameters"])
        model, certified = read_own_formula(problem["model"]), problem["certified_rss"]
        near = dict(zip(problem["parameters"], problem["start2"], strict=True))
        for protocol, start in [("near_start", near), ("no_start", None)]:
            fitted = fit(data, Options(model, Knowledge(start or {}), errors="equal")).chosen
            row = {"arm": "own_formula", "protocol": protocol, "subset": name}
            row["rss_matches"] = _agree(fitted.rss, certified, RSS_DIGITS)
            if start:  # otherwise like terms may have changed places
                stderr = {constant.name: constant.stderr for constant in fitted.constants}
                ours = [stderr[parameter] for parameter in problem["parameters"]]
                row["stderr_matches"] = _agree(ours, problem["certified_sd"], STDERR_DIGITS)
            yield row
        started = time.process_time()
        result = fit(data, Options(proposer=proposer))
        seconds = time.process_time() - started
        small = [f for f in result.candidates if _size(f) <= size]
        listed = min(small or result.candidates[:1], key=lambda formula: formula.rss)
        polynomial = np.polynomial.Chebyshev.fit(data.x, data.y, size - 1)
        chosen = result.chosen
        answers = [
            ("engine", "chosen", chosen.rss, _size(chosen), chosen.text()),
            ("engine", "listed", listed.rss, _size(listed), listed.text()),
            ("polynomial", None, np.sum((polynomial(data.x) - data.y) ** 2), size, ""),
        ]
        for arm, choice, rss, constants, text in answers:
            yield {
                "arm": arm,
                "protocol": choice,
                "subset": name,
                "predicted": text,
                "rss_ratio": rss / certified,
                "extra_constants": constants - size,
                "close_and_small": rss <= 2 * certified and constants <= size,
                "seconds": seconds if arm == "engine" else None,
            }


def _size(formula: Model) -> int:
    """Tidied constants count, and so does an origin for x."""
    nodes = formula.template.walk()
    origins = {n for n in nodes if n.op == "sub" and n.args[0] == X and n.args[1].op == "num"}
    return formula.size + len(origins)


def _agree(ours: Any, certified: Any, digits: int) -> bool:
    return bool(np.allclose(ours, certified, rtol=10.0**-digits, atol=0))
