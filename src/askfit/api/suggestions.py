"""Choosing where to measure next."""

import math
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.arrays import as_dataset, column
from askfit.engine.dataset import Dataset
from askfit.engine.fitting import Options
from askfit.engine.search.proposals.proposer import WEIGHTS, load_proposer
from askfit.engine.suggest.box import Box
from askfit.engine.suggest.committee import Advice, ask_committee
from askfit.engine.weighing import check_errors
from askfit.errors import InputError
from askfit.seeds import derive_seed

STRATEGIES = ("committee", "quosr")
SHIPPED_POLICY = WEIGHTS / "adaptive.safetensors"
MOST_POINTS = 1000
SPARE_POINTS = 6  # asked of the query network, which may repeat itself
POLICY_ROWS = 300  # a longer table is thinned for the query network


@dataclass(frozen=True)
class Adviser:
    """One strategy for choosing points within one box."""

    box: Box
    strategy: str = "committee"
    model: Path | None = None  # the checkpoint of that strategy's network
    seed: int = 0
    errors: str | None = None  # these two are for the committee
    robust: bool = False

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is {' or '.join(STRATEGIES)}, not {self.strategy!r}.")
        if self.strategy == "quosr" and (self.errors or self.robust):
            raise InputError("The strategy quosr has no model of the noise. Use the committee.")

    def advise(self, data: Dataset, count: int, failed: np.ndarray | None = None) -> Advice:
        """`count` more points. `failed`: (points, variables) were tried, and gave no y."""
        check_count(count, "The number of points")
        taken = data.X if failed is None else np.vstack([data.X, failed])
        check_errors(data, self.errors)
        box = self.box.suited_to(taken)
        if self.strategy == "quosr":
            return self._ask_policy(
                data, taken[len(data) :], box, count, derive_seed(self.seed, len(taken))
            )
        proposer = load_proposer(self.model)
        options = Options(seed=self.seed, proposer=proposer, errors=self.errors, robust=self.robust)
        return ask_committee(data, box, taken, count, options)

    def _ask_policy(
        self, data: Dataset, failed: np.ndarray, box: Box, count: int, seed: int
    ) -> Advice:
        from askfit.nets.queries.advice import next_shares  # loads torch

        few, model = data.thinned(POLICY_ROWS), self.model or SHIPPED_POLICY
        y = (few.y - few.y.mean()) / few.noise.y_spread if len(few) else few.y
        X, y = np.vstack([few.X, failed]), np.append(y, np.full(len(failed), np.nan))
        shares = next_shares(model, box.shares(X), y, count + SPARE_POINTS, seed)
        reason = "the learned policy expects to learn most here"
        asked = list(map(tuple, box.at(shares)))
        chosen = [*dict.fromkeys(asked), *asked][:count]  # repeats only as a last resort
        return Advice(np.array(chosen), [reason] * count)


def as_box(bounds: ArrayLike) -> Box:
    """From a user's (low, high)."""
    ends = column(bounds, "The range", gaps=True).tolist()
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise InputError(f"The range should be two finite numbers, the lower first, not {ends}.")
    return Box(np.array(ends[:1]), np.array(ends[1:]))


def check_count(count: object, name: str, least: int = 1) -> None:
    """Refuses a number of points that is out of range. `name` starts the message."""
    if not isinstance(count, Integral) or not least <= int(count) <= MOST_POINTS:
        raise InputError(f"{name} should be a whole number from {least} to {MOST_POINTS}.")


def suggest(
    x: ArrayLike,
    y: ArrayLike,
    bounds: ArrayLike,
    n: int = 3,
    *,
    sigma: ArrayLike | None = None,
    strategy: str = "committee",
    model: str | Path | None = None,
    random_state: int | None = 0,
    errors: str | None = None,
    robust: bool = False,
) -> np.ndarray:
    """Say where to measure next.

    Args:
        x: The inputs measured so far, as (rows,) or (rows, 1). There may be none.
        y: The output at each, as (rows,).
        bounds: The lowest and the highest x that you can measure.
        n: How many points to suggest, at most 1,000.
        sigma: The standard deviation of y's errors, in y's units: one number, or (rows,).
        strategy: "committee" asks where the formulas that fit so far disagree. "quosr" asks
            a learned policy that closes in on sharp features, and needs torch.
        model: Another checkpoint of that strategy's network.
        random_state: The seed. None means 0.
        errors: As for `SymbolicRegressor`.
        robust: As for `SymbolicRegressor`.

    Returns:
        The next x, as (n,), the most useful first.

    Example:
        >>> import askfit
        >>> askfit.suggest([], [], bounds=(0, 10)).tolist()
        [0.0, 5.0, 10.0]
    """
    checkpoint = Path(model) if model else None
    adviser = Adviser(as_box(bounds), strategy, checkpoint, random_state or 0, errors, robust)
    return adviser.advise(as_dataset(x, y, sigma), n).X[:, 0]
