"""QUOSR's Algorithm 1 against a callable: ask, measure, and ask again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.arrays import column
from askfit.api.regressor import SymbolicRegressor
from askfit.api.suggestions import Adviser, as_span, check_count
from askfit.engine.committee import FEWEST_POINTS
from askfit.engine.points import Points
from askfit.errors import InputError

QUOSR_STEP = 3
GROWTH = 8  # the committee asks one point a step at first, and later this share of those it has


def inquire(f: Callable[[float], float], adviser: Adviser, budget: int) -> Points:
    """Calls `f` exactly `budget` times. An answer that is not finite is left out."""
    x, y = np.empty(0), np.empty(0)
    while True:
        known = np.isfinite(y)
        points = Points.of(x[known], y[known])
        if len(x) == budget:
            return points
        step = max(FEWEST_POINTS - len(x), len(x) // GROWTH, 1)
        count = min(QUOSR_STEP if adviser.strategy == "quosr" else step, budget - len(x))
        for asked, _ in adviser.advise(points, count, failed=x[~known]).suggestions:
            answer = column(np.ravel(f(np.float64(asked))), "The answer of f", gaps=True)
            if len(answer) != 1:
                raise InputError(f"f should return one number for one x, not {len(answer)}.")
            x, y = np.append(x, asked), np.append(y, answer)


def discover(
    f: Callable[[float], float],
    bounds: ArrayLike,
    budget: int,
    *,
    strategy: str = "committee",
    random_state: int | None = 0,
) -> SymbolicRegressor:
    """Measure `f` at `budget` points within `bounds`, each chosen in view of the answers so far.

    `f` takes one x and returns one y, or NaN where it has none. The regressor that is returned
    holds the measurements as `x_` and `y_`.
    """
    check_count(budget, "The budget", least=2)
    points = inquire(f, Adviser(as_span(bounds), strategy, seed=random_state or 0), budget)
    if len(points) < 2:
        raise InputError(f"f gave a finite answer at only {len(points)} of {budget} points.")
    return SymbolicRegressor(random_state=random_state).fit(points.x, points.y)
