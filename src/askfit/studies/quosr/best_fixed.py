"""The arm `best_fixed`: of several fixed designs, the one that scores best on validation data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from askfit.studies.common.data.experiment import Ask, Design


class Spacing(NamedTuple):
    """A fixed design, for any number of points."""

    bend: float  # 0 is evenly spaced, and 1 is Chebyshev's extrema
    shift: float  # of the inner points, in spacings; it misses a pole at 0, and breaks symmetry
    reach: float  # the share of the range between its ends

    def design(self, ask: Ask, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        steps = np.arange(points, dtype=float)
        steps[1:-1] += self.shift
        even = 2 * steps / (points - 1) - 1
        x = (1 - self.bend) * even + self.bend * np.sin(np.pi / 2 * even)
        return np.tile(limit * self.reach * x, (rows, 1))[..., None]


SPACINGS = [
    *(Spacing(bend, shift, 1) for bend in (0, 0.5, 1) for shift in (0, 0.25)),
    *(Spacing(0, 0, reach) for reach in (0.9, 0.8)),
]


def rank_spacings(score: Callable[[Design], pd.DataFrame]) -> pd.DataFrame:
    """Each spacing's mean `r2` at each number of `points`, from `score`'s row a validation case."""
    cases = pd.concat(score(spacing.design).assign(**spacing._asdict()) for spacing in SPACINGS)
    means = cases.groupby(["points", *Spacing._fields], as_index=False)[["r2"]].mean()
    return means.sort_values(["points", "r2"], ascending=[True, False])


def best_fixed(ranking: pd.DataFrame) -> Design:
    """The design that uses the winner for its number of points."""
    best = ranking.loc[ranking.groupby("points")["r2"].idxmax()].set_index("points")

    def choose(ask: Ask, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        spacing = Spacing(*(best[field][points] for field in Spacing._fields))
        return spacing.design(ask, rows, points, limit, seed)

    return choose
