"""Shapes that real measurements have and the library lacks: corners, jumps, knees and peaks.

Random starts seldom find these, so each says how to start from a place among the data.
"""

from collections.abc import Callable, Sequence
from itertools import product

# From a place p in the search's units, and two free numbers, to a value for each C of the key.
# Outer weights are solved for, so any number will do for them.
Starter = Callable[[float, float, float], Sequence[float]]

# s is the side that is not flat, 1 or -1, and r a rate.
CORNERS: dict[str, Starter] = {
    "C*ramp(C*x+C)+C": lambda p, s, r: [1, s, -s * p, 1],
    "C*ramp(C*x+C)+C*x+C": lambda p, s, r: [1, 1, -p, 1, 1],
    "C*ramp(C*x+C)**2+C": lambda p, s, r: [1, s, -s * p, 1],
    "C*clip(C*x+C)+C": lambda p, s, r: [1, r, -r * p, 1],
    "C*exp(C*ramp(C*x+C))+C": lambda p, s, r: [1, -r, s, -s * p, 1],
    "C*pow(ramp(C*x+C))+C": lambda p, s, r: [1, s, -s * p, 2 / r**0.5, 1],
    "C*(C*ramp(C*x+C)+C)**-1+C": lambda p, s, r: [1, r, s, -s * p, 1, 1],
    "C*step(C*x+C)+C": lambda p, s, r: [1, 1, -p, 1],
    "C*step(C*x+C)+C*x+C": lambda p, s, r: [1, 1, -p, 1, 1],
}
# p is the knee, at which one power law gives way to another, and a and b are exponents.
KNEES: dict[str, Starter] = {
    "C*pow(C*pow(x)+C)": lambda p, a, b: [1, p**-a, a, 1, b],
    "C*pow(C*pow(x)+C)+C": lambda p, a, b: [1, p**-a, a, 1, b, 1],
    "C*pow(C*pow(x)+C)*pow(x)": lambda p, a, b: [1, p**-a, a, 1, b, 1],
    "C*pow(C*x+C)*pow(x)": lambda p, a, b: [1, 1 / p, 1, b, a],
    "C*(C*pow(x)+C)**-1+C": lambda p, a, b: [1, p**-a, a, 1, 1],
    "C*(C*pow(x)+C)**-1*pow(x)": lambda p, a, b: [1, p**-a, a, 1, b],
    "C*pow(x)+C*pow(x)": lambda p, a, b: [1, a, 1, b],
    "C*exp(C*pow(x))*pow(x)": lambda p, a, b: [1, -(p**-a), a, b],
    "C*exp(C*pow(x))+C": lambda p, a, b: [1, -(p**-a), a, 1],
}
PEAKS, MOST_PEAKS = ("gauss", "lorentz"), 4
BASELINES = {"": 0.0, "+C": 0.0, "+C*x+C": 0.5, "+C*x**2+C*x+C": 2.0}  # and each one's extra nats
SHAPE_NATS, FURTHER_PEAK_NATS = 6.5, 1.0  # about as rare as the library's hundredth form


def peaks_key(kind: str, count: int, baseline: str) -> str:
    """The key of so many like peaks on one of BASELINES."""
    return "+".join([f"C*{kind}(C*x+C)"] * count) + baseline


def _log_shares() -> dict[str, float]:
    shares = dict.fromkeys([*CORNERS, *KNEES], -SHAPE_NATS)
    for kind, count, baseline in product(PEAKS, range(MOST_PEAKS), BASELINES):
        nats = SHAPE_NATS + FURTHER_PEAK_NATS * count + BASELINES[baseline]
        shares[peaks_key(kind, count + 1, baseline)] = -nats
    return shares


LOG_SHARES = _log_shares()  # by key, to stand beside the library's
