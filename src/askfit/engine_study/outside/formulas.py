"""Recovering known formulas from clean points."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.discovery import discover_formulas
from askfit.engine.formula import values_at
from askfit.engine.own_formula import read_own_formula
from askfit.engine.points import Points
from askfit.engine.proposer import Proposer
from askfit.errors import AskfitError
from askfit.metrics import errors
from askfit.seeds import random_stream

FRESH_POINTS = 1000


def known_formulas(path: Path, proposer: Proposer, seed: int) -> Iterator[dict[str, Any]]:
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        truth, unknown = read_own_formula(row["expression"], "x1")
        if unknown:
            raise AskfitError(f"{path}: {row['name']} has the unknown name {unknown[0]}.")
        ((design, (low, high, size)),) = json.loads(row["train_spec"])["all"].items()
        rng = random_stream(seed, row["name"])
        # A grid's third number is its step, unless that is wider than the range.
        count = int(size) if design == "U" or size > high - low else round((high - low) / size) + 1
        x = rng.uniform(low, high, count) if design == "U" else np.linspace(low, high, count)
        y = values_at(truth, x)
        points = Points.of(x[np.isfinite(y)], y[np.isfinite(y)])
        found = discover_formulas(points, proposer, 1.0, 0).chosen
        fresh = low + (high - low) * rng.uniform(-0.5, 1.5, FRESH_POINTS)
        exact = errors.exact(values_at(truth, fresh), found(fresh), float(points.y.std()))
        yield {"arm": "engine", "subset": row["name"], "predicted": found.text(), "exact": exact}
