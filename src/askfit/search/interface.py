"""This module holds what the univariate and the multivariate search have in common.

Either search takes a `SearchConfig` and returns a `Ranking` of `Candidate`s. Code outside this
package uses only these types, and so need not know which algorithm ran.

Candidates are ranked by minimum description length. A description length is the information that it
takes to state a formula's structure, its constants and its residuals. It is measured in nats (one
nat is 1.44 bits), and a formula that is one nat shorter is e times as probable. A constant whose
name ends in `_NATS` is a contribution to it.

Both searches rescale a table first, so that they do not depend on the user's units. Then the
largest |x| of each variable is 1, and y has a standard deviation of 1. A variable that lies far
from zero, as years do, may also be counted from a round number nearby.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node

# These priors hold in both searches. Those for terms and functions differ, as the grammars do.
ORIGIN_NATS = 4.0  # Each variable that is counted from an origin other than zero costs this.
# Among thousands of formulas, one fits pure noise by chance. So `y = constant` gets this bonus.
CONSTANT_MODEL_BONUS_NATS = 2.5
SIZE_PENALTY_NATS = 10  # Each constant costs this much more when small candidates are picked.
# A long table is searched on a few hundred rows, and the results go on to samples of these sizes.
LARGER_SAMPLES = (2000, 20_000)
MAX_COLUMNS = (
    50  # A table may have so many inputs, of which only the most informative are searched.
)
NO_FIT_MESSAGE = "No formula can be fitted. Rescale x, y or the sigmas toward 1."

ProgressCallback = Callable[[float], None]  # It is called with the fraction of the budget spent.


FAR_WIDTHS = 2  # A variable is far from zero if |x| exceeds this many widths of its range.


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """The settings that both searches take.

    Budgets are counted in nominal nanoseconds. These are computed from the number of evaluations
    and never measured, so that a result does not depend on the machine's load.
    """

    effort: float = 1.0  # It multiplies the budget.
    seed: int = 0
    banned: Set[str] = frozenset()  # No formula may use these operators.
    threads: int = 1  # The multivariate search uses so many. Its result does not depend on that.
    report_progress: ProgressCallback = lambda fraction: None


@dataclass(eq=False, slots=True)
class Candidate(ABC):
    """A formula that a search has fitted and scored.

    Each search subclasses this to store the formula in its own representation.
    """

    description_length: float  # It is in nats, and comparable within one `Ranking`.
    structure_length: float  # This part of the description length states the formula's structure.
    key: str  # Candidates that differ only in their constants have the same key.
    n_free: int  # This counts the fitted constants, without any that others make redundant.
    rss: float  # This is the sum of squares of the weighted residuals.
    data: Dataset  # It was fitted to these rows, which may be a rescaled sample of the table.

    @property
    def n_free_exponents(self) -> int:
        """Count the exponents that the search tried to round, and could not."""
        return 0

    @property
    def relative_residual(self) -> float:
        """Return the root-mean-square residual as a fraction of y's spread, both weighted."""
        y, weights = self.data.y, self.data.noise.weights
        mean = np.average(y, weights=(weights / weights.max()) ** 2)
        spread = np.sum(((y - mean) * weights) ** 2)
        return math.sqrt(self.rss / spread) if spread else math.inf

    @property
    def is_perfect(self) -> bool:
        """Tell whether the residuals are no larger than floating-point rounding."""
        return self.rss <= self.data.noise.perfect_rss

    @property
    def nats(self) -> float:
        """Return the description length."""
        return self.description_length

    def penalised_length(self, nats_per_constant: float = SIZE_PENALTY_NATS) -> float:
        """Return the description length plus a penalty that favours formulas with few constants."""
        return self.description_length + nats_per_constant * self.n_free

    @abstractmethod
    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, (rows,), and their Jacobian by the constants, (rows, constants).

        `X`, (rows, variables), and the values are in the user's units.
        """

    @abstractmethod
    def to_formula(self, X: np.ndarray, patience: int = 0) -> tuple[Node, np.ndarray]:
        """Return the formula in the user's units, as a template and the values of its constants.

        `X`, (rows, variables), is the user's table. It decides where `abs` and `sign` are needed.
        If there are equivalent ways to write the formula, the search for a shorter one ends after
        `patience` failures in a row. An ArithmeticError or a ValueError means that a constant
        overflows or vanishes in the user's units.
        """


CandidateT = TypeVar("CandidateT", bound=Candidate)


@dataclass(frozen=True)
class Ranking(Generic[CandidateT]):
    """The result of a search."""

    candidates: list[CandidateT]  # Each structure that was tried is here, the shortest first.

    @property
    def best(self) -> CandidateT:
        """Return the candidate with the shortest description."""
        return self.candidates[0]


def shortest_first(candidates: Iterable[CandidateT]) -> list[CandidateT]:
    """Sort the candidates by description length."""
    return sorted(candidates, key=lambda candidate: candidate.description_length)


def best_of_each_size(ranked: Sequence[CandidateT]) -> list[CandidateT]:
    """Return the first candidate with each number of free constants, from fewest to most."""
    best = {candidate.n_free: candidate for candidate in reversed(ranked)}
    return [best[size] for size in sorted(best)]


class Scaling(NamedTuple):
    """A change of units, from X to (X - origins) / x_units and from y to y / y_unit."""

    origins: np.ndarray  # (variables,)
    x_units: np.ndarray  # (variables,)
    y_unit: float

    @classmethod
    def of(cls, data: Dataset, origins: np.ndarray, ends: np.ndarray | None = None) -> Self:
        """Return the scaling for these data, with X counted from `origins`.

        If `data` is only a part of a table, give the whole table's extremes as `ends`,
        (2, variables), so that all its parts get the same units of x.
        """
        largest = np.abs((data.X if ends is None else ends) - origins).max(axis=0)
        return cls(origins, np.where(largest > 0, largest, 1.0), data.noise.y_spread)

    def scaled_x(self, X: np.ndarray) -> np.ndarray:
        """Convert X, (rows, variables), from the user's units."""
        return (X - self.origins) / self.x_units

    def scaled(self, data: Dataset) -> Dataset:
        """Convert a table and its error model from the user's units."""
        noise = data.noise.of_rows(slice(None), self.y_unit)
        return replace(data, X=self.scaled_x(data.X), noise=noise)


def origins_to_try(X: np.ndarray) -> list[np.ndarray]:
    """Return one or two arrays of origins, each (variables,), to search from.

    The first is all zeros. If any variable lies far from zero, the second moves all such ones.
    """
    zeros = np.zeros(X.shape[1])
    shifted = np.array([_round_origin(float(x.min()), float(x.max())) for x in X.T])
    return [zeros, shifted] if shifted.any() else [zeros]


def _round_origin(low: float, high: float) -> float:
    """Return the roundest number in the range or just below it, or 0 if that is near enough."""
    if high == low or max(low, -high) <= FAR_WIDTHS * (high - low):
        return 0.0
    low, digits = low - (high - low) / 4, -math.ceil(math.log10(max(-low, high)))
    while (origin := round(math.ceil(low * 10.0**digits) / 10.0**digits, digits)) > high:
        digits += 1
    return origin
