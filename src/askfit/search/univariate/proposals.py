"""Sources of proposals: functions that tell the univariate search which forms to try on a table.

The search's loop takes any `Source`. The main one is the library in `proposer.py`. Those here cover
what the library lacks, or what random initial guesses seldom fit:

- `basic_forms` proposes the few forms that every search tries.
- `rational_functions` proposes ratios of polynomials.
- `corners_and_knees` proposes piecewise shapes, and power laws whose exponent changes.
- `overlapping_peaks` proposes sums of peaks.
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
    Factor,
    Form,
    Term,
    form_key,
    form_values,
    normal_form,
    read_form,
    to_tree,
)
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import Separable, separate

IMMEDIATE = -math.inf  # A proposal with this surprisal does not wait in the queue.
BASIC_KEYS = ["C", "C*x", "C*x+C", "C*x**2+C*x+C", "C*pow(x)", "C*exp(C*x)", "C*exp(C*x)+C"]

NUMERATOR_DEGREES, DENOMINATOR_DEGREES = range(7), range(2, 5)
RATIONALS_PROPOSED = 4

# A guess maps a position p on the scaled x axis, and two further numbers, to a value for each C of
# a key. Outer weights are solved for by linear least squares, so any number will do for them.
Guess = Callable[[float, float, float], Sequence[float]]

# For a corner or a jump at p, s is the side that is not flat (1 or -1), and r is a rate.
CORNERS: dict[str, Guess] = {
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
CORNER_RATES = (2.0, 10.0)  # These values of r are per width of the range of x.
# At a knee p, one power law gives way to another. The exponents are a and b.
KNEES: dict[str, Guess] = {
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
KNEE_EXPONENTS = [(0.6, -1), (1.5, -0.4), (1, 0.5), (2, 1.5)]
CORNER_POSITIONS, KNEE_POSITIONS, PEAK_POSITIONS = 64, 5, 24  # So many values of p are tried.

PEAK_KINDS, MAX_PEAKS = ("gauss", "lorentz"), 4
PEAK_WIDTHS = (0.015, 0.06)  # These are half widths, as fractions of the range of x.
PEAK_BASELINE = "+C*x+C"  # The local search can flatten this line, or bend it.
PEAK_SOLVER, PEAK_TRIAL_FITS = SolverSettings(max_iterations=30, tolerance=1e-4), 4

# The library lacks these shapes, so they get a prior here. A corner, a knee or a first peak is
# about as rare as the library's hundredth form. Further peaks and sloped baselines cost extra.
SHAPE_NATS, FURTHER_PEAK_NATS = 6.5, 1.0
BASELINE_NATS = {"": 0.0, "+C": 0.0, "+C*x+C": 0.5, "+C*x**2+C*x+C": 2.0}


class Proposal(NamedTuple):
    """A form for the search to try.

    Proposals wait in one queue, the likeliest first, and most are never reached. An IMMEDIATE one
    is tried at once, unless an earlier source has already led to a perfect fit.
    """

    key: str  # An example is "C*exp(C*x)+C". `read_form` says what a key may hold.
    surprisal: float = IMMEDIATE  # This is minus the log of the form's probability, in nats.
    # An IMMEDIATE proposal may give a value for each C, or several rows of such values. Otherwise
    # the initial guesses are drawn at random.
    guesses: Sequence[float] | Sequence[Sequence[float]] | np.ndarray = ()


Source = Callable[[Dataset], Iterable[Proposal]]  # A source is given the table after `Scaling`.


def read_with_guesses(key: str, guesses: ArrayLike) -> tuple[Form, np.ndarray]:
    """Return a proposal's form and its guesses, (guesses, constants).

    The key must be in normal form, or the guesses could be matched to the wrong constants.
    """
    form, rows = read_form(key), np.atleast_2d(np.asarray(guesses, np.float64))
    if form_key(form) != key or rows.shape[1] != len(form_values(form)):
        raise ValueError(f"With guesses, write {key} as {form_key(form)}, and give each C a value.")
    return form, rows


def basic_forms(data: Dataset) -> list[Proposal]:
    """Propose a constant, straight lines, a parabola, a power law and exponentials."""
    return [Proposal(key) for key in BASIC_KEYS]


def rational_functions(data: Dataset) -> Iterator[Proposal]:
    """Propose the best few ratios P(x)/Q(x) of polynomials.

    Random guesses seldom put several poles in their places at once. So each ratio starts from the
    solution of the linear problem P(x) - y*Q(x) = 0. The ratios are ranked by a BIC in which a
    constant costs twice as much as usual.
    """
    powers = np.vander(data.x, NUMERATOR_DEGREES.stop, increasing=True)
    y, weights = data.y, data.noise.weights / data.noise.weights.max()
    scored = []
    for p_degree, q_degree in product(NUMERATOR_DEGREES, DENOMINATOR_DEGREES):
        if (size := p_degree + q_degree + 1) > min(data.distinct, len(data) - 3):
            continue
        p_basis, q_basis = powers[:, : p_degree + 1], powers[:, : q_degree + 1]
        system = np.column_stack([p_basis, -y[:, None] * q_basis]) * weights[:, None]
        if not np.isfinite(system).all():
            continue
        solution = np.linalg.svd(system, full_matrices=False).Vh[-1]
        p, q = solution[: p_degree + 1], solution[p_degree + 1 :]
        rss = float(np.sum(((p_basis @ p / (q_basis @ q) - y) * data.noise.weights) ** 2))
        if math.isfinite(rss):
            score = len(y) * math.log(data.noise.variance(rss, size)) + 2 * size * math.log(len(y))
            scored.append((score, p, q))
    for _, p, q in sorted(scored, key=lambda ratio: ratio[0])[:RATIONALS_PROPOSED]:
        factors = Factor("group", _polynomial(p)), Factor("group", _polynomial(q), -1)
        form = normal_form((Term(factors, 1.0),))
        yield Proposal(form_key(form), guesses=form_values(form))


def _polynomial(weights: np.ndarray) -> Form:
    return tuple(Term((Factor("x", power=k),), w) for k, w in enumerate(weights.tolist()))


def corners_and_knees(data: Dataset) -> Iterator[Proposal]:
    """Propose onsets, plateaus and jumps, and also the knees if x is never negative.

    Each form gets guesses at positions all over the data.
    """
    positions, width = _midpoints(data.x, CORNER_POSITIONS), float(np.ptp(data.x))
    for key, guess in CORNERS.items():
        grid = product(positions, (1, -1), CORNER_RATES)
        yield Proposal(key, guesses=np.unique([guess(p, s, r / width) for p, s, r in grid], axis=0))
    if data.x[0] >= 0:
        for key, guess in KNEES.items():
            knees = product(_midpoints(data.x, KNEE_POSITIONS), KNEE_EXPONENTS)
            yield Proposal(key, guesses=[guess(max(p, 1e-30), a, b) for p, (a, b) in knees])


def overlapping_peaks(data: Dataset) -> Iterator[Proposal]:
    """Propose peaks on a line, adding one at a time while each pays for its three constants."""
    for kind in PEAK_KINDS:
        peaks, best_rss = np.empty((0, 3)), math.inf  # A row holds a, b and c of a*peak(b*x + c).
        for count in range(1, min(MAX_PEAKS, (data.distinct - 4) // 3) + 1):
            key = _peaks_key(kind, count, PEAK_BASELINE)
            guesses = np.array([[*more.ravel(), 1, 1] for more in _with_another(peaks, data.x)])
            fit = solve(_compiled(key), data.weighted, guesses, PEAK_SOLVER, PEAK_TRIAL_FITS)
            if not fit.rss < best_rss * len(data) ** (-3 / len(data)):  # This is the BIC's test.
                break
            peaks, best_rss = fit.constants[:-2].reshape(-1, 3), fit.rss
            yield Proposal(key, guesses=fit.constants)


def _with_another(peaks: np.ndarray, x: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the peaks with a new one at each position, and then with each old one split in two."""
    for position, width in product(_midpoints(x, PEAK_POSITIONS), PEAK_WIDTHS):
        slope = 1 / (width * np.ptp(x))
        yield np.vstack([peaks, [1, slope, -slope * position]])
    for index, (_, slope, offset) in enumerate(peaks):
        halves = [[1, 1.5 * slope, 1.5 * offset + side] for side in (-0.7, 0.7)]
        yield np.vstack([np.delete(peaks, index, axis=0), halves])


def _midpoints(x: np.ndarray, limit: int) -> list[float]:
    """Return up to `limit` midpoints of neighbouring x, which are dense where the rows are."""
    distinct = np.unique(x)
    middles = (distinct[1:] + distinct[:-1]) / 2
    return middles[np.unique(np.linspace(0, len(middles) - 1, limit).round().astype(int))].tolist()


@lru_cache
def _compiled(key: str) -> Separable:
    return separate(to_tree(read_form(key)))


def _peaks_key(kind: str, count: int, baseline: str) -> str:
    return "+".join([f"C*{kind}(C*x+C)"] * count) + baseline


def _shape_log_prior() -> dict[str, float]:
    log_prior = dict.fromkeys([*CORNERS, *KNEES], -SHAPE_NATS)
    for kind, further, baseline in product(PEAK_KINDS, range(MAX_PEAKS), BASELINE_NATS):
        length = SHAPE_NATS + FURTHER_PEAK_NATS * further + BASELINE_NATS[baseline]
        log_prior[_peaks_key(kind, further + 1, baseline)] = -length
    return log_prior


SHAPE_LOG_PRIOR = _shape_log_prior()  # It maps keys to log probabilities, as the library's does.
