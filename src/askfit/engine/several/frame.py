"""The units of this search: each variable's log about its mean, which copes with any magnitude."""

from typing import NamedTuple, Self

import numpy as np

from askfit.engine.several.compiled.layout import (
    ASINH_LOSS,
    LOG_LOSS,
    MOST_VARIABLES,
    PLAIN_LOSS,
    Goal,
)
from askfit.engine.several.compiled.program import TINY
from askfit.engine.several.nests import BITS


class Frame(NamedTuple):
    """A nest's variable i is (X[:, columns[i]] - origins[i]) / exp(centres[i])."""

    columns: np.ndarray  # (variables,)
    origins: np.ndarray  # (variables,)
    centres: np.ndarray  # (MOST_VARIABLES,), and 0 beyond the variables
    y_unit: float  # the nest's value is y over this

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, columns: np.ndarray, origins: np.ndarray) -> Self:
        """The units are geometric means."""
        centres = np.zeros(MOST_VARIABLES)
        centres[: len(columns)] = [mean_log(x) for x in (X[:, columns] - origins).T]
        return cls(columns, origins, centres, float(np.exp(mean_log(y))))

    def goal(self, X: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Goal:
        """Weighted least squares at the rows X: (rows, all variables)."""
        x = np.ascontiguousarray((X[:, self.columns] - self.origins).T)
        logs = np.log(np.abs(x) + (x == 0)) - self.centres[: len(x), None] * (x != 0)
        signed, zeroed = (int(BITS[: len(x)] @ found.any(axis=1)) for found in (x < 0, x == 0))
        sides, ones = np.sign(target), np.ones(len(target))
        return Goal(logs, np.sign(x), signed, zeroed, PLAIN_LOSS, target, sides, weights, ones)


def mean_log(values: np.ndarray) -> float:
    """Of the sizes of those that are not zero."""
    sizes = np.abs(values[values != 0])
    return float(np.log(sizes).mean()) if len(sizes) else 0.0


def under_log(goal: Goal) -> Goal:
    """Relative misses. A power law is then a plane, and a sign that is wrong is no barrier."""
    sizes = np.abs(goal.target)
    return goal._replace(loss=LOG_LOSS, target=np.log(sizes + TINY), weights=1.0 * (sizes > TINY))


def under_asinh(goal: Goal, scale: np.ndarray) -> Goal:
    """Relative misses for what lies beyond 1/`scale`, and plain ones for what is nearer zero."""
    target = np.arcsinh(goal.target * scale)
    return goal._replace(loss=ASINH_LOSS, target=target, scale=scale, weights=np.ones(len(scale)))
