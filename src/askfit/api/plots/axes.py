"""This module chooses the scales of a plot's axes, and writes its labels and its title."""

import math
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FixedLocator, NullFormatter, StrMethodFormatter

from askfit.dataset import Column
from askfit.design.box import spans_decades

# A dilution series has at least so many doses over such a ratio. The logs of its successive ratios
# vary by less than this fraction of their mean.
MIN_DOSES, MIN_DOSE_RATIO, MAX_STEP_VARIATION = 4, 8, 0.25
PLAIN_DECADES = range(-3, 4)  # Within these powers of ten, a log axis has labels such as 0.01.
TITLE_POINTS, MIN_TITLE_POINTS = 11, 7.5  # A long title shrinks from the one size to the other.
TITLE_CHARACTERS_PER_INCH = 11


def axis_label(column: Column) -> str:
    """Return the column's name, with its unit and its origin if it has them."""
    unit = f"{column.unit} since {column.origin}" if column.origin else column.unit
    return f"{column.name} ({unit})" if unit else column.name


def suits_log_axis(x: np.ndarray) -> bool:
    """Return whether x spans decades, or is a dilution series. Either may include zero."""
    doses = np.unique(x[x > 0])
    if x.min() < 0 or len(doses) < 3:
        return False
    steps = np.diff(np.log(doses))
    is_series = len(doses) >= MIN_DOSES and doses[-1] >= MIN_DOSE_RATIO * doses[0]
    return spans_decades(x) or bool(is_series and steps.std() < MAX_STEP_VARIATION * steps.mean())


def set_log_scale(axes: Axes, axis: str, values: np.ndarray) -> None:
    """Make the axis "x" or "y" logarithmic. It is linear near zero if the values reach zero."""
    set_scale, sizes = getattr(axes, f"set_{axis}scale"), np.abs(values[values != 0])
    if not len(sizes):
        return
    if values.min() < 0:
        set_scale("symlog", linthresh=np.quantile(sizes, 0.1), linscale=0.5)
        return
    ticker, (low, high) = getattr(axes, f"{axis}axis"), np.log10([sizes.min(), sizes.max()])
    decades = range(math.floor(low), math.ceil(high) + 1)
    if values.min() > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=sizes.min(), linscale=min(0.3 + (high - low) / 12, 1))
        if axis == "x":
            _mark_break(axes, sizes.min() / 2)
    # A short axis gets ticks at 1, 2 and 5, or at 1 and 3, and a long one only at some decades.
    steps = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 2.7 else (1,)
    lowest = 0 if values.min() > 0 else 0.9 * sizes.min()
    major = [step * 10.0**power for power in decades[:: len(decades) // 9 + 1] for step in steps]
    minor = [step * 10.0**power for power in decades for step in range(1, 10) if len(decades) < 10]
    if values.min() == 0 or high - low < 2.7:
        ticker.set_major_locator(
            FixedLocator([0] * bool(lowest) + [t for t in major if t >= lowest])
        )
        ticker.set_minor_locator(FixedLocator([tick for tick in minor if tick >= lowest]))
    if high - low < 2.7 or (math.ceil(low) in PLAIN_DECADES and int(high) in PLAIN_DECADES):
        ticker.set_major_formatter(StrMethodFormatter("{x:g}"))
    ticker.set_minor_formatter(NullFormatter())


def _mark_break(axes: Axes, x: float) -> None:
    """Draw two slashes across the x axis, where a logarithmic one gives way to its zero."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9, "style": "italic"}
    axes.text(x, 0, "//", transform=axes.get_xaxis_transform(), **style)


def spread_along(axes: Axes, ends: np.ndarray, points: int) -> np.ndarray:
    """Return values between the two `ends`, (points,), that are evenly spaced along the x axis."""
    transform = axes.xaxis.get_transform()
    first, last = np.ravel(transform.transform(ends))
    positions = np.linspace(first, last, points)
    return np.ravel(transform.inverted().transform(positions)).clip(*ends)


def title_style(equations: Sequence[str], text: str, inches: float) -> tuple[str, dict[str, Any]]:
    """Return a title and its style: the first LaTeX equation that fits, or else the plain text."""
    for equation in equations:
        if re.search(r"\\text[ab]|\\\$", equation):  # Matplotlib lacks these escapes.
            continue
        title = f"${_with_large_fractions(equation)}$"
        with suppress(ValueError, RecursionError):
            parsed = MathTextParser("path").parse(title, 72, FontProperties(size=TITLE_POINTS))
            if (size := TITLE_POINTS * min(72 * inches / parsed.width, 1)) >= MIN_TITLE_POINTS:
                return title, {"fontsize": size, "parse_math": True}
    width = int(TITLE_CHARACTERS_PER_INCH * inches) + 10
    return textwrap.fill(text, width, max_lines=4), {"fontsize": 10, "parse_math": False}


def _with_large_fractions(equation: str) -> str:
    """Set the outermost fractions in display style, as a displayed equation would."""
    depth, tokens = 0, []
    for token in re.findall(r"\\frac|\\.|.", equation):
        depth += {"{": 1, "}": -1}.get(token, 0)
        tokens.append(r"\dfrac" if token == r"\frac" and not depth else token)
    return "".join(tokens)


def add_legend(owner: Any, panels: Sequence[Axes] = (), **style: Any) -> None:
    """Give axes their legend, or a figure that of its `panels`. The data come first."""
    entries = [
        entry
        for axes in panels or [owner]
        for entry in zip(*axes.get_legend_handles_labels(), strict=True)
    ]
    entries.sort(key=lambda entry: (not hasattr(entry[0], "has_yerr"), entry[1] == "Not fitted"))
    if by_label := {label: handle for handle, label in entries}:
        legend = owner.legend(by_label.values(), by_label.keys(), fontsize=8, **style)
        for text in legend.get_texts():
            text.set_parse_math(False)
