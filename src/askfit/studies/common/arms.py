"""How an arm is drawn. Each study's table of arms gives every arm one look for all its figures."""

import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple


class ArmStyle(NamedTuple):
    """An arm's label, colour and marker."""

    label: str
    colour: str
    marker: str = "o"
    control: bool = False  # A control is hatched, in the colour of the arm that it controls for.


def style_from_name(arm: str) -> ArmStyle:
    """Return the look of an arm that a user added, which depends only on its name."""
    code = zlib.crc32(arm.encode())
    colour = ["#332288", "#117733", "#999933", "#882255", "#44AA99"][code % 5]
    return ArmStyle(arm, colour, "P<>ph"[code // 5 % 5])


def ordered_like(table: Collection[str], arms: Iterable[str]) -> list[str]:
    """Return each arm once: first those of `table` in its order, and then the others by name."""
    present = set(arms)
    return [arm for arm in table if arm in present] + sorted(present - set(table))
