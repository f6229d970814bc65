"""Picking rows out of a summary table.

A value with its interval, read from a result table, and the arithmetic that claims need.

The one rule that gives every verdict. docs/results.md states it in words.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

METRIC_LABELS = {
    "solved": r"Share solved (ln MSE$_N$ < $-$10)",
    "r2": "Mean $R^2$",
    "skeleton_match": "Share with the true skeleton",
}


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows with these values. None asks for a blank."""
    for column, value in values.items():
        table = table[table[column].isna() if value is None else table[column] == value]
    return table


def full_budget(summary: pd.DataFrame) -> pd.DataFrame:
    """The QUOSR study's main rows: every point, no noise, and all skeletons together."""
    rows = where(summary[summary["regressor"] != "library"], subset="all")
    return where(rows, points=rows["points"].max())


def at_the_end(summary: pd.DataFrame) -> pd.DataFrame:
    """The SRNE study's plain rows, with each arm at its last generation."""
    rows = where(summary, versus=None)
    last = rows.groupby("arm")["generation"].transform("max")
    return rows[last.isna() | (rows["generation"] == last)]


def sets_in(rows: pd.DataFrame) -> list[str]:
    """The test sets that these rows have, in the order in which they are drawn."""
    return sorted(set(rows["test_set"]), reverse=True)  # generated, then external


def interval_of(table: pd.DataFrame, **values: object) -> np.ndarray:
    """The value, low and high of the one row with these values."""
    (row,) = where(table, **values)[["value", "low", "high"]].to_numpy()
    return row


def with_interval(rows: pd.DataFrame, template: str = "{:.3f}") -> str:
    """The one row's value and interval, or a dash if there is no row."""
    if rows.empty:
        return "\N{EN DASH}"
    text = f"{template} [{template}, {template}]".format(*interval_of(rows))
    return text.replace("-", "\N{MINUS SIGN}")


def sample_size(n: int) -> str:
    """A summary's `n`, in words for a title."""
    return f"cases \N{MULTIPLICATION SIGN} seeds = {n}"


class Measured(NamedTuple):
    """With no interval it is a single observation, and with no value it was not measured."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, table: pd.DataFrame, **values: object) -> Self:
        rows = where(table, **values)[["value", "low", "high"]].to_numpy(float).tolist()
        if len(rows) > 1:
            raise ValueError(f"{len(rows)} rows have {values}")
        return cls(*rows[0]) if rows else cls()

    @property
    def ends(self) -> tuple[float, float]:
        single = math.isnan(self.low) and math.isnan(self.high)
        return (self.value, self.value) if single else (self.low, self.high)

    def times(self, factor: float) -> Self:
        low, high = (self.high, self.low) if factor < 0 else (self.low, self.high)
        return type(self)(self.value * factor + 0.0, low * factor + 0.0, high * factor + 0.0)

    def over(self, base: Self) -> Self:
        """As a share of `base`, whose own error is left out."""
        return self.times(1 / base.value) if base.value else type(self)()

    def minus(self, other: Self) -> Self:
        """End against end, for values that were not paired. The interval errs on the wide side."""
        return type(self)(self.value - other.value, self.low - other.high, self.high - other.low)


def early_minus_late(first: Measured, middle: Measured, last: Measured) -> Measured:
    """The change up to `middle`, minus the change after it."""
    return middle.minus(first).minus(last.minus(middle))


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


def claims_table(claims: Iterable[Claim]) -> pd.DataFrame:
    """The rows of claims.csv."""
    rows = [(c.paper, c.text, c.bar.claimed, *c.measured, c.scale, verdict(c)) for c in claims]
    return pd.DataFrame(rows, columns=COLUMNS)
