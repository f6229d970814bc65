"""Choosing where to measure next."""

import math
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.arrays import as_points, column
from askfit.engine.committee import Advice, Suggestion, ask_committee
from askfit.engine.points import Points
from askfit.engine.proposer import WEIGHTS, load_proposer
from askfit.engine.span import Span
from askfit.errors import InputError
from askfit.seeds import derive_seed, random_stream

STRATEGIES = ("committee", "quosr")
SHIPPED_POLICY = WEIGHTS / "policy.safetensors"
MOST_POINTS = 1000
COMMITTEE_EFFORT = 0.4
SPARE_POINTS = 6  # asked of the query network, which may repeat itself
POLICY_ROWS = 300  # a longer table is thinned for the query network


@dataclass(frozen=True)
class Adviser:
    span: Span
    strategy: str = "committee"
    model: Path | None = None  # the checkpoint of that strategy's network
    seed: int = 0

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is {' or '.join(STRATEGIES)}, not {self.strategy!r}.")

    def advise(self, points: Points, count: int, failed: ArrayLike = ()) -> Advice:
        """`failed` is each x that was tried and gave no y."""
        check_count(count, "The number of points")
        taken = np.append(points.x, failed)
        if self.strategy == "quosr":
            return self._ask_policy(points, count, derive_seed(self.seed, len(taken)))
        proposer = load_proposer(self.model)
        return ask_committee(points, self.span, taken, count, proposer, COMMITTEE_EFFORT, self.seed)

    def _ask_policy(self, points: Points, count: int, seed: int) -> Advice:
        low, width = self.span.low, self.span.high - self.span.low
        wanted, count = count, count + SPARE_POINTS
        if len(points):
            from askfit.quosr.advice import next_shares  # loads torch

            few = points.thinned(POLICY_ROWS)
            y = (few.y - few.y.mean()) / few.y_unit
            shares = next_shares(
                self.model or SHIPPED_POLICY, (few.x - low) / width, y, count, seed
            )
            reason = "QUOSR's query network expects to learn most here"
        else:
            shares, reason = random_stream(seed).random(count), "QUOSR starts from random points"
        asked = self.span.rounded(low + width * shares, count).tolist()
        chosen = [*dict.fromkeys(asked), *asked][:wanted]  # repeats only as a last resort
        return Advice([Suggestion(x, reason) for x in chosen])


def as_span(bounds: ArrayLike) -> Span:
    ends = column(bounds, "The range", gaps=True).tolist()
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise InputError(f"The range should be two finite numbers, the lower first, not {ends}.")
    return Span(*ends)


def check_count(count: object, name: str, least: int = 1) -> None:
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
) -> np.ndarray:
    """The next `n` x to measure within `bounds`, as (n,), the most useful first.

    x and y may be empty. `strategy` is "committee" or "quosr", and `model` is another checkpoint
    of its network.
    """
    adviser = Adviser(as_span(bounds), strategy, Path(model) if model else None, random_state or 0)
    advice = adviser.advise(as_points(x, y, sigma), n)
    return np.array([suggestion.x for suggestion in advice.suggestions])
