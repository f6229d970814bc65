"""The two readings of the paper's evolution, each with its baseline and its controls."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # the workflow loads this at each start
    import pandas as pd


class Reading(NamedTuple):
    """The names of four arms, whose trial k shares its founders and its random draws."""

    arm: str
    founder: str  # its champion at generation 0
    ce_control: str  # selected by CE alone
    gradient_control: str  # the same compute, spent on gradient descent


# One founder a trial, and Pareto selection in every generation.
PARETO = Reading("srne_pareto", "founder", "ce_pareto_control", "sgd_pareto_control")
# Mixed founders, and Pareto selection only while every network's equations are all valid.
LITERAL = Reading("srne", "best_founder", "ce_only", "more_sgd")


def readings_in(table: pd.DataFrame) -> list[Reading]:
    """Those that the table has, the main one first. The first release had the literal one only."""
    return [reading for reading in (PARETO, LITERAL) if (table["arm"] == reading.arm).any()]


def main_reading(table: pd.DataFrame) -> Reading:
    """The reading that the paper's figures, tables and claims show."""
    return readings_in(table)[0]


def tests_of(tests: pd.DataFrame, arm: str) -> pd.DataFrame:
    """One arm's significance tests. The first release's table is all the literal arm's."""
    return tests[tests["arm"] == arm] if "arm" in tests else tests
