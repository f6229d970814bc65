"""The JSON that goes to PySR and Operon, and the formulas that they write."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from askfit.errors import AskfitError
from askfit.expr.parser import CORPUS, FormulaError, parse
from askfit.expr.tree import Node, number
from askfit.files import write_file
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus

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
