"""The JSON that goes to PySR's own environment, and the scoring of what comes back."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from askfit.data.corpus import Corpus
from askfit.expr.infix import FormulaError, parse
from askfit.expr.tree import Node
from askfit.files import atomic
from askfit.seeds import derive_seed
from askfit.srne.scoring import score_equations


def export_cases(cases: Corpus, paths: list[Path], seed: int) -> None:
    """Split the cases over `paths`. PySR gets their points and nothing else."""
    for path, shard in zip(paths, np.array_split(np.arange(len(cases)), len(paths)), strict=True):
        rows = [
            {
                "case": case,
                "seed": derive_seed(seed, case) % 2**31,
                "x": cases.x[case].tolist(),
                "y": cases.y[case].tolist(),
            }
            for case in shard.tolist()
        ]
        with atomic(path) as partial:
            partial.write_text(json.dumps(rows))


def score_formulas(cases: Corpus, paths: Iterable[Path], x_limit: float) -> pd.DataFrame:
    by_case = {row["case"]: row for path in paths for row in json.loads(path.read_text())}
    rows = [by_case[case] for case in range(len(cases))]
    scores = score_equations(cases, [_read(row["formula"]) for row in rows], x_limit)
    return scores.assign(
        seconds=[row["seconds"] for row in rows],
        test_set="benchmark",
        arm="pysr",
        regressor="pysr",
        protocol="search",
        seed=0,
    )


def _read(formula: str) -> Node | None:
    try:
        # Julia prints (-2) ^ x without brackets, which Python would read as -(2 ** x).
        return parse(re.sub(r"(?<!e)-\d[\d.]*(e[+-]?\d+)?", r"(\g<0>)", formula))
    except FormulaError:
        return None
