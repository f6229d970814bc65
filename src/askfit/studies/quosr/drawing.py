"""This module has the drawing code that QUOSR's numbered and supplementary figures share."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from askfit.studies.common.claims import where
from askfit.studies.quosr.arms import in_order, style_of
from askfit.studies.quosr.curves import MAX_TURNS, shown_range, turning_points
from askfit.studies.quosr.paper import describe_seeds, describe_test_set

TRUTH_COLOUR = "#AAAAAA"
Y_MARGIN = 0.2  # A curve's panel has this fraction of the curve's height free above and below it.
SUPERSCRIPTS = {f"**{power}": sign for power, sign in enumerate("²³⁴⁵⁶⁷⁸⁹", start=2)}


def label_of(arm: str, departures: list[str]) -> str:
    """Return an arm's label, which for Query says if it departs from the paper's recipe."""
    label = style_of(arm).label
    return f"{label} (our variant)" if arm == "query" and departures else label


def describe_sample(rows: pd.DataFrame, seeds: int) -> str:
    """Name the test set of these rows of a summary, with its size and the number of seeds."""
    main = where(rows, arm="query")
    test_set = describe_test_set(main["test_set"].iloc[0], main["n"].max() // seeds)
    return f"{test_set}, with {describe_seeds(seeds)}"


def rows_by_points(summary: pd.DataFrame) -> pd.DataFrame:
    """Return SymbolicGPT's scores for the arms that were scored on several numbers of points."""
    rows = where(summary, protocol="paper", test_set="generated", subset="all", versus=None)
    return rows[rows.groupby("arm")["points"].transform("nunique") > 1]


def draw_lines(axes: Axes, rows: pd.DataFrame, column: str, departures: list[str]) -> None:
    """Draw each arm's value and interval against a column, such as the number of points."""
    arms, ticks = in_order(rows["arm"]), sorted(set(rows[column]))
    gap = 0.006 * (ticks[-1] - ticks[0])  # This keeps the arms' intervals from overlapping.
    for position, arm in enumerate(arms):
        style, line = style_of(arm), where(rows, arm=arm).sort_values(column)
        x, label = line[column] + gap * (position - (len(arms) - 1) / 2), label_of(arm, departures)
        axes.vlines(x, line["low"], line["high"], color=style.colour, linewidth=0.7, alpha=0.6)
        axes.plot(x, line["value"], c=style.colour, marker=style.marker, ms=4, lw=1.1, label=label)
    axes.set_xticks(ticks)


def draw_truth(axes: Axes, rows: pd.DataFrame, label: str | None = None) -> None:
    """Draw a case's true curve, and fix the range of y to suit it."""
    curve = where(rows, kind="curve")
    low, high = shown_range(curve["y"].to_numpy())
    axes.set_ylim(low - Y_MARGIN * (high - low), high + Y_MARGIN * (high - low))
    draw_curve(axes, curve, color=TRUTH_COLOUR, linewidth=3, label=label)


@np.errstate(all="ignore")
def draw_curve(axes: Axes, curve: pd.DataFrame, **style: Any) -> None:
    """Draw a curve with a gap at each pole. One that oscillates fast is drawn only near x = 0."""
    x, y = curve["x"].to_numpy(), curve["y"].to_numpy()
    low, high = axes.get_ylim()
    is_shown = np.append(abs(np.diff(y)) < high - low, True) & (abs(y - low) < 3 * (high - low))
    if len(turns := np.sort(abs(x[turning_points(y)]))) > MAX_TURNS:
        is_shown &= abs(x) < turns[MAX_TURNS // 2]
        note = "Fast oscillations are not drawn."
        if not axes.texts:
            axes.text(0.5, 0.98, note, ha="center", va="top", size=7, transform=axes.transAxes)
    axes.plot(x, np.where(is_shown, y, np.nan), **style)


def skeleton_title(rows: pd.DataFrame, width: int) -> str:
    """Return a case's skeleton in ordinary notation, wrapped to `width` characters."""
    text = where(rows, kind="curve")["skeleton"].iloc[0]
    notation = {"softlog": "log", "x1": "x", **SUPERSCRIPTS, "**": "^", "*": "·", "+": " + "}
    for old, new in notation.items():
        text = text.replace(old, new)
    return fill(text, width)
