"""Picking rows out of a summary table."""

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
