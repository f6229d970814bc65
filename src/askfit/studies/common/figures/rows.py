"""Picking rows out of a summary table."""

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
    return sorted(set(rows["test_set"]), reverse=True)  # generated, then external


def with_interval(rows: pd.DataFrame, template: str = "{:.3f}") -> str:
    """The one row's value and interval, or a dash if there is no row."""
    if rows.empty:
        return "\N{EN DASH}"
    ((value, low, high),) = rows[["value", "low", "high"]].to_numpy()
    return f"{template} [{template}, {template}]".format(value, low, high).replace(
        "-", "\N{MINUS SIGN}"
    )


def sample_size(n: int) -> str:
    return f"cases \N{MULTIPLICATION SIGN} seeds = {n}"
