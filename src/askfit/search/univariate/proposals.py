"""What a source of proposals is. The search's loop knows no source by name.

The forms that every search tries, whatever its network thinks.

Ratios of polynomials, started from the linear problem P(x) - y*Q(x) = 0.

Random starts seldom put several poles in their places at once.

Corners, knees and peaks, each started from every place among the data where it could be.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from askfit.dataset import Dataset
from askfit.search.univariate.forms import (
    CORNERS,
    KNEES,
    MAX_PEAKS,
    PEAKS,
    Factor,
    Form,
    Term,
    form_key,
    form_values,
    normal_form,
    peaks_key,
    read_form,
    to_tree,
)
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import Separable, separate

CERTAIN = -math.inf


class Proposal(NamedTuple):
    """A form to try.

    Proposals wait in one queue, least surprising first, and most never get their turn. A CERTAIN
    one is tried at once, unless an earlier source has already led to a perfect fit.
    """

    key: str  # such as "C*exp(C*x)+C"; see `read_form`
    surprise: float = CERTAIN  # minus the log of its chance, in nats
    # For a CERTAIN one: a value for each C, or several rows of them. With none, they are drawn.
    start: Sequence[float] | Sequence[Sequence[float]] | np.ndarray = ()


Source = Callable[[Dataset], Iterable[Proposal]]  # is given the data in the search's units


def with_starts(key: str, start: ArrayLike) -> tuple[Form, np.ndarray]:
    """The form, and (starts, constants). The key must be spelled as `form_key` has it."""
    form, starts = read_form(key), np.atleast_2d(np.asarray(start, np.float64))
    if form_key(form) != key or starts.shape[1] != len(form_values(form)):
        raise ValueError(f"With a start, write {key} as {form_key(form)}, and give each C a value")
    return form, starts


KEYS = ["C", "C*x", "C*x+C", "C*x**2+C*x+C", "C*pow(x)", "C*exp(C*x)", "C*exp(C*x)+C"]


def basic_forms(data: Dataset) -> list[Proposal]:
    """A constant, lines, a parabola, a power and exponentials."""
    return [Proposal(key) for key in KEYS]


TOP_DEGREES, BOTTOM_DEGREES = range(7), range(2, 5)
RATIOS_PROPOSED = 4


def promising_ratios(data: Dataset) -> Iterator[Proposal]:
    """The best few, with their starts. A constant costs twice what it does in the usual BIC."""
    powers = np.vander(data.x, TOP_DEGREES.stop, increasing=True)
    y, weights = data.y, data.noise.weights / data.noise.weights.max()
    scored = []
    for top, bottom in product(TOP_DEGREES, BOTTOM_DEGREES):
        if (size := top + bottom + 1) > min(data.distinct, len(data) - 3):
            continue
        above, below = powers[:, : top + 1], powers[:, : bottom + 1]
        system = np.column_stack([above, -y[:, None] * below]) * weights[:, None]
        if not np.isfinite(system).all():
            continue
        solution = np.linalg.svd(system, full_matrices=False)[2][-1]
        p, q = solution[: top + 1], solution[top + 1 :]
        rss = float(np.sum(((above @ p / (below @ q) - y) * data.noise.weights) ** 2))
        if math.isfinite(rss):
            score = len(y) * math.log(data.noise.variance(rss, size)) + 2 * size * math.log(len(y))
            scored.append((score, p, q))
    for _, p, q in sorted(scored, key=lambda ratio: ratio[0])[:RATIOS_PROPOSED]:
        factors = Factor("group", _polynomial(p)), Factor("group", _polynomial(q), -1)
        form = normal_form((Term(factors, 1.0),))
        yield Proposal(form_key(form), start=form_values(form))


def _polynomial(weights: np.ndarray) -> Form:
    return tuple(Term((Factor("x", power=k),), w) for k, w in enumerate(weights.tolist()))


CORNER_PLACES, KNEE_PLACES, PEAK_PLACES = 64, 5, 24
RATES = (2.0, 10.0)  # over the range of x
EXPONENTS = [(0.6, -1), (1.5, -0.4), (1, 0.5), (2, 1.5)]
PEAK_WIDTHS = (0.015, 0.06)  # at half height, as shares of that range
DESCENT, SCOUTS = SolverSettings(max_iterations=30, tolerance=1e-4), 4
BASELINE = "+C*x+C"  # the search's own moves flatten it, or bend it


def corners_and_knees(data: Dataset) -> Iterator[Proposal]:
    """Onsets, plateaus and jumps. Where x is never negative, laws with two exponents too."""
    places, width = _between_rows(data.x, CORNER_PLACES), float(np.ptp(data.x))
    for key, starter in CORNERS.items():
        tries = product(places, (1, -1), RATES)
        yield Proposal(
            key, start=np.unique([starter(p, s, r / width) for p, s, r in tries], axis=0)
        )
    for key, starter in KNEES.items() if data.x[0] >= 0 else ():
        knees = product(_between_rows(data.x, KNEE_PLACES), EXPONENTS)
        yield Proposal(key, start=[starter(max(p, 1e-30), a, b) for p, (a, b) in knees])


def overlapping_peaks(data: Dataset) -> Iterator[Proposal]:
    """Peaks on a line, added one by one for as long as each pays for its three constants."""
    for kind in PEAKS:
        peaks, least = np.empty((0, 3)), math.inf  # each one's weight, slope and level
        for count in range(1, min(MAX_PEAKS, (data.distinct - 4) // 3) + 1):
            key = peaks_key(kind, count, BASELINE)
            starts = [[*more.ravel(), 1, 1] for more in _with_one_more(peaks, data.x)]
            found = solve(_compiled(key), data.weighted, np.array(starts), DESCENT, SCOUTS)
            if not found.rss < least * len(data) ** (-3 / len(data)):  # by the usual BIC
                break
            peaks, least = found.constants[:-2].reshape(-1, 3), found.rss
            yield Proposal(key, start=found.constants)


def _with_one_more(peaks: np.ndarray, x: np.ndarray) -> Iterator[np.ndarray]:
    """A new peak anywhere, or one of the old ones split in two."""
    for place, width in product(_between_rows(x, PEAK_PLACES), PEAK_WIDTHS):
        slope = 1 / (width * np.ptp(x))
        yield np.vstack([peaks, [1, slope, -slope * place]])
    for index, (_, slope, level) in enumerate(peaks):
        halves = [[1, 1.5 * slope, 1.5 * level + side] for side in (-0.7, 0.7)]
        yield np.vstack([np.delete(peaks, index, axis=0), halves])


def _between_rows(x: np.ndarray, most: int) -> list[float]:
    """Midway between neighbouring x, and so crowded where the rows are."""
    distinct = np.unique(x)
    middles = (distinct[1:] + distinct[:-1]) / 2
    return middles[np.unique(np.linspace(0, len(middles) - 1, most).round().astype(int))].tolist()


@lru_cache
def _compiled(key: str) -> Separable:
    return separate(to_tree(read_form(key)))
