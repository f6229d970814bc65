"""This module runs an active-learning loop against a function that stands for an experiment.

The loop is Algorithm 1 of the QUOSR paper: choose the next x from the data so far, measure y there,
and repeat. `run_queries` is the loop itself. The public `discover` also fits a formula to the data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.inputs import as_matrix, as_vector
from askfit.api.regressor import SymbolicRegressor
from askfit.api.suggestions import Suggester, as_box, check_count
from askfit.dataset import Dataset
from askfit.design.committee import min_points
from askfit.errors import InputError
from askfit.fit.options import Options

QUOSR_BATCH_SIZE = 3  # The paper's network was trained to choose this many points at once.
# The committee's batches grow with the data, by one point for every this many measurements.
BATCH_DIVISOR = 8


@dataclass
class History:
    """A history holds every measurement so far, in the order in which they were made."""

    X: np.ndarray  # (points, variables)
    y: np.ndarray  # (points,). It is not finite where a measurement failed.

    @property
    def data(self) -> Dataset:
        """Return the measurements that succeeded."""
        succeeded = np.isfinite(self.y)
        return Dataset.of(self.X[succeeded], self.y[succeeded])


def run_queries(
    f: Callable[..., float], suggester: Suggester, budget: int, history: History | None = None
) -> Dataset:
    """Call `f` exactly `budget` times where the suggester says, and return the finite results.

    Each measurement is added to `history` at once, so the caller still has it if `f` raises later.
    Measurements that are in `history` already do not count against the budget.
    """
    variables = len(suggester.box.ranges)
    history = history or History(np.empty((0, variables)), np.empty(0))
    total = len(history.y) + budget
    while (done := len(history.y)) < total:
        if suggester.strategy == "quosr":
            # The default policy was trained to choose one point at a time.
            batch_size = QUOSR_BATCH_SIZE if suggester.model else 1
        else:
            batch_size = committee_batch_size(done, variables)
        failed = history.X[~np.isfinite(history.y)]
        for point in suggester.suggest(history.data, min(batch_size, total - done), failed).X:
            y = as_vector(np.ravel(f(*point)), "The result of f", require_finite=False)
            if len(y) != 1:
                raise InputError(f"f should return one number for one x, not {len(y)}.")
            history.X, history.y = np.vstack([history.X, point]), np.append(history.y, y)
    return history.data


def committee_batch_size(done: int, variables: int) -> int:
    """Return how many points the committee chooses next, after so many measurements.

    The first batch has enough points for it to compare formulas.
    """
    return max(min_points(variables) - done, done // BATCH_DIVISOR, min(variables, 2))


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
    """Measure a function, choosing each point from the results so far, and find its formula.

    If `f` raises an exception, or you interrupt it, the exception propagates with two new
    attributes, `x_` and `y_`. They hold every measurement so far. Pass them as `earlier` to resume.

    Args:
        f: Your instrument or simulation. It takes one number for each variable, and returns one y,
            or NaN if the measurement failed.
        bounds: The (low, high) of x, or a list of one such pair for each variable.
        budget: The number of calls to `f`, from 2 to 1,000. With `earlier` it may also be 0 or 1.
        strategy: The way to choose points, "committee" or "quosr". See `suggest`.
        random_state: The random seed. None means 0.
        allowed: The only values that x can be set to. See `suggest`.
        earlier: Measurements that you already have, as (x, y) with the shapes that `suggest` takes.
            They do not count against the budget.

    Returns:
        A fitted `SymbolicRegressor`, which holds the measurements as `x_` and `y_`.

    Example:
        >>> import askfit
        >>> askfit.discover(lambda x: 3 * x**2 + 1, bounds=(0, 5), budget=8).formula_
        '3*x**2 + 1'
    """
    check_count(budget, "The budget", minimum=2 if earlier is None else 0)
    box = as_box(bounds, allowed)
    suggester = Suggester(box, strategy, options=Options(seed=random_state or 0))
    history = _as_history(earlier, len(box.ranges))
    try:
        data = run_queries(f, suggester, budget, history)
        if len(data) < 2:
            raise InputError(f"f was finite at only {len(data)} of {len(history.y)} points.")
        return SymbolicRegressor(random_state=random_state).fit(data.X, data.y)
    except BaseException as error:  # This includes KeyboardInterrupt.
        vars(error).update(x_=history.X[:, 0] if len(box.ranges) == 1 else history.X, y_=history.y)
        error.add_note(
            f"The {len(history.y)} measurements so far are this exception's x_ and y_ (at a "
            "prompt, sys.last_value.x_). To resume, pass earlier=(x_, y_) to discover."
        )
        raise


def _as_history(earlier: tuple[ArrayLike, ArrayLike] | None, variables: int) -> History:
    """Check a user's earlier (x, y), and start a history with them."""
    if earlier is not None and not (isinstance(earlier, tuple | list) and len(earlier) == 2):
        raise InputError("earlier should be a pair, (x, y).")
    if earlier is None or not np.size(earlier[0]):
        return History(np.empty((0, variables)), np.empty(0))
    X = as_matrix(earlier[0], "The earlier x")
    y = as_vector(earlier[1], "The earlier y", require_finite=False)
    if X.shape != (len(y), variables):
        raise InputError(f"The earlier x should have shape {(len(y), variables)}, not {X.shape}.")
    return History(X, y)
