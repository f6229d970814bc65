"""A value with its interval, read from a result table, and the arithmetic that claims need."""

import math
from typing import NamedTuple, Self

import pandas as pd

from askfit.studies.common.figures.rows import where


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
