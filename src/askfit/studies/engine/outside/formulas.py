"""Recovering known formulas from clean points."""

import csv
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.options import Options
from askfit.engine.own.formula import read_own_formula
from askfit.engine.search.proposals.proposer import Proposer
from askfit.errors import AskfitError
from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.seeds import random_stream
from askfit.studies.common.metrics import errors

FRESH_POINTS = 1000


def known_formulas(path: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    """One row for each formula in the CSV file: what was found, and whether it is exact."""
    for name, X, y, is_exact in formula_problems(path, seed):
        started = time.process_time()
        found = fit(Dataset.of(X, y), Options(proposer=proposer)).chosen
        seconds = time.process_time() - started
        yield {
            "arm": "engine",
            "subset": name,
            "predicted": found.text(),
            "exact": is_exact(found.tree),
            "seconds": seconds,
        }


def formula_problems(
    path: Path, seed: int
) -> Iterator[tuple[str, np.ndarray, np.ndarray, Callable[[Node], bool]]]:
    """Each formula's name, its points, and the test of whether another is the same."""
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        truth, unknown, _ = read_own_formula(row["expression"], ["x1"])
        if unknown:
            raise AskfitError(f"{path}: {row['name']} has the unknown name {unknown[0]}.")
        ((design, (low, high, size)),) = json.loads(row["train_spec"])["all"].items()
        rng = random_stream(seed, row["name"])
        # A grid's third number is its step, unless that is wider than the range.
        count = int(size) if design == "U" or size > high - low else round((high - low) / size) + 1
        x = rng.uniform(low, high, count) if design == "U" else np.linspace(low, high, count)
        y = evaluate(truth, x[:, None])
        X, y = x[np.isfinite(y), None], y[np.isfinite(y)]
        fresh = low + (high - low) * rng.uniform(-0.5, 1.5, (FRESH_POINTS, 1))
        yield row["name"], X, y, partial(_is_exact, truth, fresh, float(y.std()))


def _is_exact(truth: Node, fresh: np.ndarray, spread: float, found: Node) -> bool:
    return errors.exact(evaluate(truth, fresh), evaluate(found, fresh), spread)
