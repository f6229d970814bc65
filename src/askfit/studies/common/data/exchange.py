"""This module converts between a corpus and the files of other programs.

It imports a test file in SymbolicGPT's format, exports points as JSON for the baselines PySR and
Operon, and parses the formulas that those two return.
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from askfit.errors import AskfitError
from askfit.expr.parser import CORPUS, FormulaError, parse
from askfit.expr.tree import Node, number
from askfit.files import write_file
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.test_files import read_test_file

# The baselines write formulas in the corpus's syntax, and also use the function `square`.
BASELINE_SYNTAX = CORPUS._replace(functions={**CORPUS.functions, "square": "square"})


def external_rows(path: Path, own_x: bool = False) -> Corpus:
    """Read a test file as a corpus, with y recomputed from each formula.

    With `own_x`, each row has the x that the file gives. Otherwise the corpus has no points until
    a design measures it.
    """
    rows = read_test_file(path, own_x)
    x, x_score = _padded([row.x for row in rows]), _padded([row.x_score for row in rows])
    skeletons, formulas = [row.skeleton for row in rows], [row.formula for row in rows]
    cases = Corpus.of(skeletons, formulas, x=x, x_score=x_score)
    # A padded point has no y, even where the function is a constant.
    return replace(cases, y=np.where(np.isnan(x[..., 0]), np.nan, cases.y))


def _padded(rows: list[list[float]]) -> np.ndarray:
    """Stack lists of x as (rows, points, 1), padding the short ones with NaN."""
    x = np.full((len(rows), max(map(len, rows)), 1), np.nan)
    for padded, row in zip(x, rows, strict=True):
        padded[: len(row), 0] = row
    return x


def export_points(
    path: Path, cases: Corpus, chosen: Iterable[int], seed: int, noise_sd: np.ndarray | None = None
) -> None:
    """Write the finite points of the `chosen` cases as JSON, with a seed for each case.

    A baseline learns nothing else about a case, except `noise_sd`, (cases,), if it is given. That
    is the standard deviation of the noise, which Operon's model selection needs.
    """
    finite, rows = np.isfinite(cases.y), []
    for case in chosen:
        row = {
            "case": case,
            "seed": derive_seed(seed, case) % 2**31,
            "x": cases.x[case, finite[case]].tolist(),
            "y": cases.y[case, finite[case]].tolist(),
        }
        rows.append(row if noise_sd is None else row | {"noise_sd": noise_sd[case]})
    write_file(path, json.dumps(rows))


def read_formula(formula: str) -> Node:
    """Parse a formula that PySR or Operon wrote. One that contains inf or nan becomes NaN.

    Text that cannot be parsed is askfit's fault, so it raises an error and never counts as a
    failure of the baseline.
    """
    if re.search(r"(?i)\b(inf|nan)\b", formula):  # The baseline itself has failed.
        return number(math.nan)
    # Julia prints (-2) ^ x without brackets, which Python would read as -(2 ** x).
    text = re.sub(r"(?<!e)-\d[\d.]*(e[+-]?\d+)?", r"(\g<0>)", formula)
    try:
        return parse(text, BASELINE_SYNTAX)
    except FormulaError as error:
        raise AskfitError(f"Cannot read the baseline's formula {formula}: {error}.") from None
