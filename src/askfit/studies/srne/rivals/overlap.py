"""How much of SRNE's benchmarks is in each corpus that a network learns from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import Functions
from askfit.expr.text import to_text
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.constants import START_RANGE, fit_least_squares
from askfit.studies.srne.equations import BENCHMARKS
from askfit.studies.srne.overlap import equal_rows, probe

STARTS = 3
SAME_CURVE = 1e-10  # of the variance


def tabulate_overlap(corpora: Mapping[str, Iterable[Corpus]], x_limit: float) -> pd.DataFrame:
    """For each corpus and benchmark, the rows that are that function, or that could be.

    A row could be if other constants make its skeleton fit. That count is a lower bound.
    """
    return pd.DataFrame(
        {"corpus": name} | row
        for name, chunks in corpora.items()
        for row in _count(chunks, x_limit)
    )


def _count(chunks: Iterable[Corpus], x_limit: float) -> Iterator[dict[str, Any]]:
    benchmarks = Functions.of(BENCHMARKS)
    known, equal, forms = probe(benchmarks, x_limit), np.zeros(len(BENCHMARKS), int), Counter[str]()
    for chunk in chunks:
        values = probe(chunk.functions, x_limit)
        equal += [equal_rows(values, row[None]).sum() for row in known]
        forms.update(chunk.form)
    x = np.linspace(-x_limit, x_limit, 24)[:, None]
    for tree, y, count in zip(BENCHMARKS, benchmarks(x), equal, strict=True):
        yield {
            "equation": to_text(tree),
            "rows": forms.total(),
            "equal": count,
            "skeleton_fits": sum(rows for form, rows in forms.items() if _fits(form, x, y)),
        }


def _fits(form: str, x: np.ndarray, y: np.ndarray) -> bool:
    starts = random_stream(form).uniform(-START_RANGE, START_RANGE, (STARTS, form.count("C")))
    fit = fit_least_squares(parse(form), x, y, starts, polish=False)
    return bool(fit.error <= SAME_CURVE * len(y) * y.var())
