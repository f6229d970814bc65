"""Corners, knees and peaks, each started from every place among the data where it could be."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.forms.shapes import CORNERS, KNEES, MOST_PEAKS, PEAKS, peaks_key
from askfit.engine.forms.trees import read_form, to_tree
from askfit.engine.search.proposals.source import Proposal
from askfit.solve.least_squares import solve
from askfit.solve.marquardt import Descent
from askfit.solve.separable import Separable, separate

CORNER_PLACES, KNEE_PLACES, PEAK_PLACES = 64, 5, 24
RATES = (2.0, 10.0)  # over the range of x
EXPONENTS = [(0.6, -1), (1.5, -0.4), (1, 0.5), (2, 1.5)]
PEAK_WIDTHS = (0.015, 0.06)  # at half height, as shares of that range
DESCENT, SCOUTS = Descent(max_iterations=30, tolerance=1e-4), 4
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
        for count in range(1, min(MOST_PEAKS, (data.distinct - 4) // 3) + 1):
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
