"""This module reads results from a summary table and judges a paper's claims against them.

A summary table (see `statistics.summarise`) has one row for each arm, condition and metric, with
the columns `value`, `low` and `high`. The first functions here select and format its rows, and the
figures use them too. A `Claim` pairs one such result with a threshold taken from the paper, and
`verdict` applies the same rule to every claim. docs/studies/findings.md states that rule in words.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

METRIC_LABELS = {
    "solved": r"Fraction solved (ln MSE$_N$ < $-$10)",
    "r2": "Mean $R^2$",
    "skeleton_match": "Fraction with the true skeleton",
}
COLUMNS = [
    *("paper", "source", "claim", "measure", "claimed"),
    *("measured", "low", "high", "scale", "verdict", "reason"),
]
VERDICTS = HOLDS, DOES_NOT_HOLD, INCONCLUSIVE, NOT_TESTED = (
    "holds",
    "does not hold",
    "inconclusive",
    "not tested",
)

SCORE_TOLERANCE = 0.1  # A score or loss may be worse than the claimed one by this fraction of it.
ZERO_LOSS_TOLERANCE = 1e-6  # A loss below this counts as a claimed loss of 0.
MIN_EFFECT_FRACTION = 0.5  # A difference must exceed this fraction of the claimed difference.


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Return the rows whose columns have these values. A value of None selects blank cells."""
    for column, value in values.items():
        table = table[table[column].isna() if value is None else table[column] == value]
    return table


def full_budget(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the QUOSR study's main rows: all the points, no noise, and all skeletons together."""
    rows = where(summary[summary["regressor"] != "library"], subset="all")
    return where(rows, points=rows["points"].max())


def at_the_end(summary: pd.DataFrame) -> pd.DataFrame:
    """Return each SRNE arm's scores at its last generation, without the paired differences."""
    rows = where(summary, versus=None)
    last = rows.groupby("arm")["generation"].transform("max")
    return rows[last.isna() | (rows["generation"] == last)]


def sets_in(rows: pd.DataFrame) -> list[str]:
    """Return the test sets of these rows in drawing order, with `generated` before `external`."""
    return sorted(set(rows["test_set"]), reverse=True)


def interval_of(table: pd.DataFrame, **values: object) -> np.ndarray:
    """Return [value, low, high] from the only row that has these values."""
    (row,) = where(table, **values)[["value", "low", "high"]].to_numpy()
    return row


def with_interval(rows: pd.DataFrame, template: str = "{:.3f}") -> str:
    """Format a single row as "value [low, high]", or return a dash if there is no row."""
    if rows.empty:
        return "\N{EN DASH}"
    text = f"{template} [{template}, {template}]".format(*interval_of(rows))
    return text.replace("-", "\N{MINUS SIGN}")


def sample_size(n: int) -> str:
    """Describe a summary's `n` for a figure's title."""
    return f"cases \N{MULTIPLICATION SIGN} seeds = {n}"


class Measured(NamedTuple):
    """A result has a value and the bounds of its 95% confidence interval.

    A single observation has NaN for both bounds. A result that was not measured is all NaN.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, table: pd.DataFrame, **values: object) -> Self:
        """Read the only row that has these values. The result is all NaN if there is none."""
        rows = where(table, **values)[["value", "low", "high"]].to_numpy(float).tolist()
        if len(rows) > 1:
            raise ValueError(f"Expected at most one row with {values}, but found {len(rows)}.")
        return cls(*rows[0]) if rows else cls()

    @property
    def ends(self) -> tuple[float, float]:
        """Return the interval's bounds, which for a single observation are both its value."""
        has_no_interval = math.isnan(self.low) and math.isnan(self.high)
        return (self.value, self.value) if has_no_interval else (self.low, self.high)

    def times(self, factor: float) -> Self:
        """Multiply the value and its interval by an exact factor."""
        low, high = (self.high, self.low) if factor < 0 else (self.low, self.high)
        # Adding 0.0 turns a negative zero into zero.
        return type(self)(self.value * factor + 0.0, low * factor + 0.0, high * factor + 0.0)

    def over(self, base: Self) -> Self:
        """Divide by the value of `base`, ignoring the uncertainty of `base`."""
        return self.times(1 / base.value) if base.value else type(self)()

    def minus(self, other: Self) -> Self:
        """Subtract an unpaired result by interval arithmetic, which errs on the wide side."""
        return type(self)(self.value - other.value, self.low - other.high, self.high - other.low)


def early_minus_late(first: Measured, middle: Measured, last: Measured) -> Measured:
    """Return the change from `first` to `middle`, minus the change from `middle` to `last`."""
    return middle.minus(first).minus(last.minus(middle))


class Threshold(NamedTuple):
    """A result must pass this threshold for a claim to hold."""

    claimed: str  # This is the paper's value, as claims.csv prints it.
    value: float
    direction: int  # It is 1 if the result must lie above `value`, and -1 if below.


# These serve for a difference whose sign the paper gives, but not its size.
POSITIVE, NEGATIVE = Threshold("> 0", value=0, direction=1), Threshold("< 0", value=0, direction=-1)


def at_least(claimed: float) -> Threshold:
    """Return the threshold for a claimed score, where higher is better."""
    return Threshold(f"{claimed:g}", claimed * (1 - SCORE_TOLERANCE), direction=1)


def at_most(claimed: float) -> Threshold:
    """Return the threshold for a claimed loss, where lower is better."""
    limit = claimed * (1 + SCORE_TOLERANCE) if claimed else ZERO_LOSS_TOLERANCE
    return Threshold(f"{claimed:g}", limit, direction=-1)


def differs_by(claimed: float) -> Threshold:
    """Return the threshold for a claimed difference of this size and sign."""
    return Threshold(f"{claimed:.4g}", claimed * MIN_EFFECT_FRACTION, 1 if claimed > 0 else -1)


class Claim(NamedTuple):
    """A claim is one statement of a paper, with the result that was measured for it.

    Attributes:
        source: Where the paper makes it, such as "Table 1".
        text: The claim in our own words, as a whole sentence.
        measure: What `threshold` and `measured` are values of.
        scale: The size of the run that measured it, beside the size of the paper's.
        untested: If this run cannot test the claim, a sentence that says why.
        idle_mechanism: If the claim rests on a mechanism that was not shown to have run, a sentence
            that says so. The result then tells nothing about the method.
    """

    source: str
    text: str
    measure: str
    threshold: Threshold
    measured: Measured
    scale: str = ""
    untested: str = ""
    idle_mechanism: str = ""
    paper: str = ""

    @property
    def margins(self) -> list[float]:
        """Return how far each end of the interval lies on the claimed side of the threshold."""
        bar = self.threshold
        return [bar.direction * (bound - bar.value) for bound in self.measured.ends]


def verdict(claim: Claim) -> tuple[str, str]:
    """Return the verdict on a claim, and the reason if it neither holds nor fails.

    It holds if the whole interval passes the threshold, and does not hold if none of it does.
    """
    if claim.untested or math.isnan(claim.measured.value):
        return NOT_TESTED, claim.untested or "This run did not measure it."
    if claim.idle_mechanism:
        return INCONCLUSIVE, claim.idle_mechanism
    if all(margin > 0 for margin in claim.margins):
        return HOLDS, ""
    if all(margin <= 0 for margin in claim.margins):
        return DOES_NOT_HOLD, ""
    return INCONCLUSIVE, f"The interval includes the threshold of {claim.threshold.value:.3g}."


def all_of(parts: Iterable[Claim]) -> Claim:
    """Return the part that decides a claim which needs all its parts to hold.

    That is the first part that fails. If none does, it is the first that is inconclusive, then the
    first that is not tested, and otherwise the first of all.
    """
    order = [DOES_NOT_HOLD, INCONCLUSIVE, NOT_TESTED, HOLDS]
    return min(parts, key=lambda part: order.index(verdict(part)[0]))


def claims_table(claims: Iterable[Claim]) -> pd.DataFrame:
    """Return the table that is written to claims.csv, with one row and verdict for each claim."""
    rows = []
    for claim in claims:
        statement = (claim.paper, claim.source, claim.text, claim.measure, claim.threshold.claimed)
        rows.append((*statement, *claim.measured, claim.scale, *verdict(claim)))
    return pd.DataFrame(rows, columns=COLUMNS)
