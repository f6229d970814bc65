"""Saying how many trials a row rests on, since that differs between arms and generations."""

import pandas as pd

from askfit.studies.common.figures.rows import where


def trials_of(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Such as `20 trials`. A row's `n` is trials times cases, and the rivals have one seed."""
    rows = where(summary, test_set="benchmark", metric="ted", versus=None)
    trials = where(rows, arm=arm, generation=generation)["n"].max() // rows["n"].min()
    return f"{trials} trial{'s' * int(trials > 1)}"


def run_of(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Such as `generation 1,000, 20 trials`."""
    return f"generation {generation:,.0f}, {trials_of(summary, arm, generation)}"
