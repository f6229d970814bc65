"""Making a named law's constants mean what their names say.

Several laws draw one curve with two sets of constants, such as a width and its negative. Each
convention here picks the set that a reader expects.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

Values = Mapping[str, float]


class Convention(NamedTuple):
    """A condition on a law's constants, and the change that meets it with the same curve."""

    names: tuple[str, ...]  # The condition is on these constants.
    holds: Callable[..., bool]  # It takes their values, in that order.
    change: Callable[[Values], Values]


def _positive(name: str) -> Convention:
    return Convention((name,), lambda value: value >= 0, lambda c: {name: -c[name]})


def _ordered(larger: str, smaller: str, negated: str) -> Convention:
    return Convention(
        (larger, smaller),
        lambda first, second: first >= second,
        lambda c: {larger: c[smaller], smaller: c[larger], negated: -c[negated]},
    )


_WAVE = (
    Convention(
        ("period",),
        lambda period: period >= 0,
        lambda c: {"period": -c["period"], "phase": math.pi - c["phase"]},
    ),
    Convention(("A",), lambda A: A >= 0, lambda c: {"A": -c["A"], "phase": c["phase"] + math.pi}),
    Convention(
        ("phase",),
        lambda phase: abs(phase) <= math.pi,
        lambda c: {"phase": math.remainder(c["phase"], math.tau)},
    ),
)
CONVENTIONS: dict[str, tuple[Convention, ...]] = {
    "bateman": (_ordered("ka", "ke", negated="A"),),
    "boltzmann": (_ordered("top", "bottom", negated="slope"),),
    "4pl": (_ordered("top", "bottom", negated="hill"),),
    # This change only comes near the same curve, so the fit may then be worse.
    "5pl": (_ordered("top", "bottom", negated="hill"),),
    "gaussian": (_positive("sigma"),),
    "gaussian-baseline": (_positive("sigma"),),
    "lorentzian": (_positive("gamma"),),
    "lorentzian-baseline": (_positive("gamma"),),
    "pseudo-voigt": (_positive("w"),),
    "sine": _WAVE,
    "damped-sine": _WAVE,
}


def conventional(law: str, values: Values, start: Values) -> Values:
    """Return the values changed to meet the law's conventions, but for any that `start` breaks."""
    for names, holds, change in CONVENTIONS.get(law, ()):
        is_overruled = {*names} <= {*start} and not holds(*(start[name] for name in names))
        if not is_overruled and not holds(*(values[name] for name in names)):
            values = {**values, **change(values)}
    return values
