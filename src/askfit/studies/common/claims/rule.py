"""The one rule that gives every verdict. docs/results.md states it in words."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from askfit.studies.common.claims.measured import Measured

COLUMNS = ["paper", "claim", "claimed", "measured", "low", "high", "scale", "verdict"]
HOLDS, FAILS, OPEN = "holds", "does not hold", "inconclusive"
LEVEL_SLACK = 0.1  # a score may fall short of the claimed one by this share of it
ZERO_LOSS = 1e-6  # what a claimed loss of 0 allows
GAIN_SHARE = 0.5  # of a claimed difference


class Bar(NamedTuple):
    """What the paper says, and the value that a measurement has to pass."""

    claimed: str
    value: float
    side: int  # 1 to pass above it, and -1 below


def at_least(claimed: float) -> Bar:
    """For a claimed score, where higher is better."""
    return Bar(f"{claimed:g}", claimed * (1 - LEVEL_SLACK), 1)


def at_most(claimed: float) -> Bar:
    """For a claimed loss, where lower is better."""
    return Bar(f"{claimed:g}", claimed * (1 + LEVEL_SLACK) or ZERO_LOSS, -1)


def differs_by(claimed: float) -> Bar:
    """For a claimed difference of this size and sign."""
    return Bar(f"{claimed:.4g}", claimed * GAIN_SHARE, 1 if claimed > 0 else -1)


# For a difference whose size the paper does not give.
POSITIVE, NEGATIVE = Bar("> 0", 0, 1), Bar("< 0", 0, -1)


class Claim(NamedTuple):
    """One statement of a paper, with what was measured for it."""

    text: str
    bar: Bar
    measured: Measured
    testable: bool = True  # false where this run's size or set-up cannot speak to it
    scale: str = ""
    paper: str = ""
    of_mechanism: bool = True  # false where it would be as true had the method never acted


def given_mechanism(claims: Iterable[Claim], ran: bool) -> list[Claim]:
    """Unless the paper's central mechanism ran, what rests on it was not put to the test."""
    return [c if ran or not c.of_mechanism else c._replace(testable=False) for c in claims]


def verdict(claim: Claim) -> str:
    """Holds if the whole interval passes the bar, fails if none of it does, and else is open."""
    _, bar, side = claim.bar
    margins = [side * (end - bar) for end in claim.measured.ends]
    if not claim.testable or any(map(math.isnan, margins)):
        return OPEN
    return HOLDS if min(margins) > 0 else FAILS if max(margins) <= 0 else OPEN


def judged(claims: Iterable[Claim]) -> pd.DataFrame:
    """The rows of claims.csv."""
    rows = [(c.paper, c.text, c.bar.claimed, *c.measured, c.scale, verdict(c)) for c in claims]
    return pd.DataFrame(rows, columns=COLUMNS)
