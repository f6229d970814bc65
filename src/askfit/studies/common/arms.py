"""This module defines how an arm, one of the methods that a study compares, appears in figures.

Each study has a table of arms that gives every arm one style and one position for all its figures.
"""

import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

# An arm that is in no table gets one of these colours and one of these Matplotlib markers.
FALLBACK_COLOURS = ["#332288", "#117733", "#999933", "#882255", "#44AA99"]
FALLBACK_MARKERS = "P<>ph"


class ArmStyle(NamedTuple):
    """An arm is drawn with this legend label, colour and Matplotlib marker."""

    label: str
    colour: str
    marker: str = "o"
    control: bool = False  # A control is hatched, in the colour of the arm that it controls for.


def style_from_name(arm: str) -> ArmStyle:
    """Return a style for an arm that a user added. It depends only on the arm's name."""
    rest, colour = divmod(zlib.crc32(arm.encode()), len(FALLBACK_COLOURS))
    return ArmStyle(arm, FALLBACK_COLOURS[colour], FALLBACK_MARKERS[rest % len(FALLBACK_MARKERS)])


def ordered_like(table: Collection[str], arms: Iterable[str]) -> list[str]:
    """Return each arm once: first those of `table` in its order, and then the others by name."""
    present = set(arms)
    return [arm for arm in table if arm in present] + sorted(present - set(table))
