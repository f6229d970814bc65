"""QUOSR's Algorithm 1 against a callable: ask, measure, and ask again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.arrays import column
from askfit.api.regressor import SymbolicRegressor
from askfit.api.suggestions import Adviser, as_box, check_count
from askfit.engine.dataset import Dataset
from askfit.engine.suggest.committee import FEWEST_POINTS
from askfit.errors import InputError

QUOSR_STEP = 3  # the paper's network was trained to ask so many at once
GROWTH = 8  # the committee asks one point a step at first, and later this share of those it has


def inquire(f: Callable[[float], float], adviser: Adviser, budget: int) -> Dataset:
    """Calls `f` exactly `budget` times. An answer that is not finite is left out."""
    X, y = np.empty((0, 1)), np.empty(0)
    while True:
        known = np.isfinite(y)
        data = Dataset.of(X[known], y[known])
        if len(y) == budget:
            return data
        step = max(FEWEST_POINTS - len(y), len(y) // GROWTH, 1)
        if adviser.strategy == "quosr":
            step = QUOSR_STEP if adviser.model else 1
        count = min(step, budget - len(y))
        for asked in adviser.advise(data, count, failed=X[~known]).X:
            answer = column(np.ravel(f(*asked)), "The answer of f", gaps=True)
            if len(answer) != 1:
                raise InputError(f"f should return one number for one x, not {len(answer)}.")
            X, y = np.vstack([X, asked]), np.append(y, answer)


def discover(
    f: Callable[[float], float],
    bounds: ArrayLike,
    budget: int,
    *,
    strategy: str = "committee",
    random_state: int | None = 0,
) -> SymbolicRegressor:
    """Measure a function, choosing each point in view of the answers so far, and find its formula.

    Args:
        f: Your instrument or simulation. It takes one x, and returns one y, or NaN for none.
        bounds: The lowest and the highest x to measure.
        budget: How many times to call `f`, from 2 to 1,000.
        strategy: As for `suggest`.
        random_state: The seed. None means 0.

    Returns:
        A fitted `SymbolicRegressor`, which holds the measurements as `x_` and `y_`.

    Example:
        >>> import askfit
        >>> askfit.discover(lambda x: 3 * x**2 + 1, bounds=(0, 5), budget=8).formula_
        '3*x**2 + 1'
    """
    check_count(budget, "The budget", least=2)
    data = inquire(f, Adviser(as_box(bounds), strategy, seed=random_state or 0), budget)
    if len(data) < 2:
        raise InputError(f"f gave a finite answer at only {len(data)} of {budget} points.")
    return SymbolicRegressor(random_state=random_state).fit(data.X, data.y)
