"""QUOSR's Algorithm 1 against a callable: ask, measure, and ask again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.inputs import column, table
from askfit.api.regressor import SymbolicRegressor
from askfit.api.suggestions import Suggester, as_box, check_count
from askfit.dataset import Dataset
from askfit.design.committee import min_points
from askfit.errors import InputError
from askfit.fit.options import Options

QUOSR_STEP = 3  # the paper's network was trained to ask so many at once
GROWTH = 8  # the committee asks one point a step at first, and later this share of those it has


@dataclass
class Notebook:
    """Every measurement so far, in the order made. y is NaN where there was no answer."""

    X: np.ndarray  # (points, variables)
    y: np.ndarray

    @property
    def data(self) -> Dataset:
        """Those that have an answer."""
        known = np.isfinite(self.y)
        return Dataset.of(self.X[known], self.y[known])


def run_queries(
    f: Callable[..., float], adviser: Suggester, budget: int, notebook: Notebook | None = None
) -> Dataset:
    """Calls `f` exactly `budget` times, and enters each answer in the notebook at once."""
    variables = len(adviser.box.ranges)
    book = notebook or Notebook(np.empty((0, variables)), np.empty(0))
    total = len(book.y) + budget
    while (done := len(book.y)) < total:
        step = max(min_points(variables) - done, done // GROWTH, min(variables, 2))
        if adviser.strategy == "quosr":
            step = QUOSR_STEP if adviser.model else 1
        failed = book.X[~np.isfinite(book.y)]
        for asked in adviser.advise(book.data, min(step, total - done), failed).X:
            answer = column(np.ravel(f(*asked)), "The answer of f", gaps=True)
            if len(answer) != 1:
                raise InputError(f"f should return one number for one x, not {len(answer)}.")
            book.X, book.y = np.vstack([book.X, asked]), np.append(book.y, answer)
    return book.data


def discover(
    f: Callable[..., float],
    bounds: ArrayLike | None,
    budget: int,
    *,
    strategy: str = "committee",
    random_state: int | None = 0,
    allowed: ArrayLike | Sequence[ArrayLike | None] | None = None,
    earlier: tuple[ArrayLike, ArrayLike] | None = None,
) -> SymbolicRegressor:
    """Measure a function, choosing each point in view of the answers so far, and find its formula.

    If `f` raises, or you interrupt it, the exception goes on as it is. It gains the attributes `x_`
    and `y_`, which hold every measurement so far, for `earlier`.

    Args:
        f: Your instrument or simulation. It takes one number for each variable, and
            returns one y, or NaN for none.
        bounds: The lowest and the highest x to measure, or such a pair for each variable.
        budget: How many times to call `f`, from 2 to 1,000. With earlier points, from 0.
        strategy: As for `suggest`.
        random_state: The seed. None means 0.
        allowed: As for `suggest`.
        earlier: The (x, y) that you have already. They do not count against the budget.

    Returns:
        A fitted `SymbolicRegressor`, which holds the measurements as `x_` and `y_`.

    Example:
        >>> import askfit
        >>> askfit.discover(lambda x: 3 * x**2 + 1, bounds=(0, 5), budget=8).formula_
        '3*x**2 + 1'
    """
    check_count(budget, "The budget", least=2 if earlier is None else 0)
    box, options = as_box(bounds, allowed), Options(seed=random_state or 0)
    adviser, book = (
        Suggester(box, strategy, options=options),
        _as_notebook(earlier, len(box.ranges)),
    )
    try:
        if len(data := run_queries(f, adviser, budget, book)) < 2:
            raise InputError(f"f gave a finite answer at only {len(data)} of {len(book.y)} points.")
        return SymbolicRegressor(random_state=random_state).fit(data.X, data.y)
    except BaseException as error:  # an interrupt too
        vars(error).update(x_=book.X[:, 0] if len(box.ranges) == 1 else book.X, y_=book.y)
        error.add_note(
            f"The {len(book.y)} measurements so far are this exception's x_ and y_ (at a prompt, "
            "sys.last_value.x_). To go on from them, pass earlier=(x_, y_) to discover."
        )
        raise


def _as_notebook(earlier: tuple[ArrayLike, ArrayLike] | None, variables: int) -> Notebook:
    if earlier is not None and not (isinstance(earlier, tuple | list) and len(earlier) == 2):
        raise InputError("earlier should be a pair, (x, y).")
    if earlier is None or not np.size(earlier[0]):
        return Notebook(np.empty((0, variables)), np.empty(0))
    X, y = table(earlier[0], "The earlier x"), column(earlier[1], "The earlier y", gaps=True)
    if X.shape != (len(y), variables):
        raise InputError(f"The earlier x should be {(len(y), variables)} in shape, not {X.shape}.")
    return Notebook(X, y)
