"""A test file as a corpus.

The JSON that goes to PySR and Operon, and the formulas that they write.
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


def external_rows(path: Path, own_x: bool = False) -> Corpus:
    """Every row, with y recomputed. Without `own_x` it has no points until a design measures it."""
    rows = read_test_file(path, own_x)
    x, x_score = _padded([row.x for row in rows]), _padded([row.x_score for row in rows])
    skeletons, formulas = [row.skeleton for row in rows], [row.formula for row in rows]
    cases = Corpus.of(skeletons, formulas, x=x, x_score=x_score)
    # A padded point has no y, even where the function is a constant.
    return replace(cases, y=np.where(np.isnan(x[..., 0]), np.nan, cases.y))


def _padded(rows: list[list[float]]) -> np.ndarray:
    x = np.full((len(rows), max(map(len, rows)), 1), np.nan)
    for padded, row in zip(x, rows, strict=True):
        padded[: len(row), 0] = row
    return x


PEERS = CORPUS._replace(functions={**CORPUS.functions, "square": "square"})


def export_points(
    path: Path, cases: Corpus, chosen: Iterable[int], seed: int, noise_sd: np.ndarray | None = None
) -> None:
    """A peer gets the points, and at most the noise's size, which Operon's own choice needs."""
    known = np.isfinite(cases.y)
    rows = [
        {
            "case": case,
            "seed": derive_seed(seed, case) % 2**31,
            "x": cases.x[case, known[case]].tolist(),
            "y": cases.y[case, known[case]].tolist(),
        }
        | ({} if noise_sd is None else {"noise_sd": noise_sd[case]})
        for case in chosen
    ]
    write_file(path, json.dumps(rows))


def read_formula(formula: str) -> Node:
    """Text that we cannot read is our fault, so it raises, and never counts against a peer."""
    if re.search(r"(?i)\b(inf|nan)\b", formula):  # the peer's own failure
        return number(math.nan)
    # Julia prints (-2) ^ x without brackets, which Python would read as -(2 ** x).
    text = re.sub(r"(?<!e)-\d[\d.]*(e[+-]?\d+)?", r"(\g<0>)", formula)
    try:
        return parse(text, PEERS)
    except FormulaError as error:
        raise AskfitError(f"Cannot read the peer's formula {formula}: {error}.") from None
