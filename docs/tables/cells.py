"""One row of a summary as text. A row that is missing is an error."""

from collections.abc import Iterator

import pandas as pd

from askfit.studies.common.claims import where

Rows = Iterator[list[str]]  # the header first


class Cells:
    def __init__(self, summary: pd.DataFrame, **values: object) -> None:
        self.rows = where(summary, **values)

    def has(self, **values: object) -> bool:
        return bool(len(where(self.rows, **values)))

    def row(self, metric: str, versus: str | None = None, **values: object) -> pd.Series:
        ((_, row),) = where(self.rows, metric=metric, versus=versus, **values).iterrows()
        return row

    def value(self, metric: str, digits: int = 3, **values: object) -> str:
        return f"{self.row(metric, **values)['value']:.{digits}f}"

    def interval(self, metric: str, digits: int = 3, **values: object) -> str:
        row, sign = self.row(metric, **values), "+" if values.get("versus") else ""
        value, low, high = (round(row[key], digits) + 0.0 for key in ("value", "low", "high"))
        return f"{value:{sign}.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"

    def rate(self, metric: str, **values: object) -> str:
        """Resampling gives a rate of 0 no width, so that gets Clopper and Pearson's interval."""
        row = self.row(metric, **values)
        if row["value"]:
            return self.interval(metric, **values)
        return f"0.000 [0.000, {1 - 0.025 ** (1 / row['n']):.3f}]"

    def count(self, metric: str, **values: object) -> str:
        row = self.row(metric, **values)
        return f"{row['value'] * row['n']:.0f} of {row['n']}"
