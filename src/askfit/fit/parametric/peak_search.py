"""This module finds overlapping peaks without initial guesses, and chooses their model.

Peaks are added one at a time, either where the residuals have a bump or by splitting a peak in two.
After each addition all are refitted, with the heights and the baseline solved for by variable
projection. A fit with a height of the wrong sign is passed over. At the end, each peak in turn is
taken out and placed anew, for as long as that helps.

A *layout* is an array (peaks, 3) with the centre, the width and the Lorentzian fraction of each.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.fit.model import clamped, limits_of
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.parametric.peaks import SHAPES, Peaks
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import Separable, separate

MAX_ROWS = 1500  # A longer spectrum is averaged in bins.
BUMP_SCALES, BUMPS = 7, 3  # Bumps are sought at so many widths, and the best few are tried.
SPLIT_PEAKS = 5  # At most so many peaks are tried in two, those with the worst residuals first.
SPLIT_OFFSET, SPLIT_WIDTH = 0.25, 0.7  # These give the two halves, in widths of the whole.
MAX_PASSES = 4  # At effort 1, every peak is placed anew up to this many times.
IMPROVEMENT = 0.999  # A pass helps if it lowers the RSS to this fraction.
SOLVER = SolverSettings(max_iterations=40, tolerance=1e-4)
AUTOMATIC_BASELINES = ("linear", "constant", "quadratic", "exponential")
EXPONENTIAL_BIC = 4.0  # An exponential baseline must gain this much, as it can imitate a line.
DIPS_RSS = 0.5  # Dips are fitted in place of peaks if they leave under this fraction of the RSS.


class PeakFit(NamedTuple):
    """This is a fit of some number of peaks. Fits compare by their first two fields."""

    has_wrong_sign: bool
    rss: float
    layout: np.ndarray
    values: np.ndarray  # (constants,) in the order of `Peaks.formula`
    residuals: np.ndarray  # (rows,) weighted


def _best(fits: Iterable[PeakFit]) -> PeakFit:
    return min(fits, key=lambda fit: fit[:2])


@dataclass
class PeakSearch:
    """This searches one spectrum for the peaks of one model."""

    peaks: Peaks
    data: Dataset
    whole: Dataset  # This table, which may have other groups too, sets the bounds and the origin.

    def __post_init__(self) -> None:
        self.data, self._compiled = _binned(self.data), cache(self._compile)

    def search(self, effort: float, layouts: Sequence[np.ndarray] = ()) -> PeakFit:
        """Return the best fit from scratch or from any of these `layouts`, in order of centres."""
        best = _best([self.completed(np.empty((0, 3))), *map(self.fit, layouts)])
        for _ in range(round(min(effort, 10) * MAX_PASSES) if self.peaks.number > 1 else 0):
            before = best
            for index in range(self.peaks.number):
                best = _best([best, self.completed(np.delete(best.layout, index, axis=0))])
            if best.has_wrong_sign == before.has_wrong_sign and best.rss > IMPROVEMENT * before.rss:
                break
        return self.fit(best.layout[best.layout[:, 0].argsort()])

    def completed(self, layout: np.ndarray) -> PeakFit:
        """Fit these peaks, and add others after them until there are enough."""
        best = self.fit(layout)
        while len(best.layout) < self.peaks.number:
            best = _best(map(self.fit, self._with_another_peak(best)))
        return best

    @np.errstate(all="ignore")
    def fit(self, layout: np.ndarray) -> PeakFit:
        """Fit from this layout. A width of NaN is chosen from a range of them."""
        (X, y, weights), size = self.data.weighted, len(SHAPES[self.peaks.shape].constants)
        if not len(layout) and self.peaks.baseline == "none":
            return PeakFit(False, math.inf, layout, np.empty(0), y * weights)
        template, formula, limits = self._compiled(len(layout))
        span, end = np.ptp(X), size * len(layout)
        widths = span * np.geomspace(0.005, 0.3, 6) if np.isnan(layout).any() else [0]
        rates = np.array([-4, -1, 1, 4]) / span if self.peaks.baseline == "exponential" else [0]
        guesses = np.zeros((len(widths) * len(rates), formula.n_constants))
        for guess, (width, rate) in zip(guesses, product(widths, rates), strict=True):
            guess[:end] = np.insert(np.nan_to_num(layout, nan=width), 0, 1, axis=1)[:, :size].flat
            guess[end:] = rate
        solution = solve(formula, self.data.weighted, guesses.clip(*limits), SOLVER)
        values = solution.constants.clip(*limits)
        table, layout = values[:end].reshape(-1, size), layout.copy()
        layout[:, : size - 1] = table[:, 1:]
        has_wrong_sign = bool((table[:, 0] * self.peaks.sign <= 0).any())
        residuals = np.nan_to_num((y - evaluate(template, X, values)) * weights)
        return PeakFit(has_wrong_sign, solution.rss, layout, values, residuals)

    def _compile(self, number: int) -> tuple[Node, Separable, np.ndarray]:
        """Return the formula for so many peaks, compiled, and the limits of its constants."""
        peaks = self.peaks._replace(number=number)
        template, names = peaks.formula(self.whole)[:2]
        known = Constraints(bounds=peaks.bounds(self.whole))
        bounds = {i: known.limits(n) for i, n in enumerate(names) if not n.startswith("height")}
        return template, separate(clamped(template, bounds)), limits_of(bounds, len(names))

    def _with_another_peak(self, fit: PeakFit) -> Iterator[np.ndarray]:
        """Yield layouts that have one more peak, which comes last."""
        x, residuals, bumps = self.data.x, self.peaks.sign * fit.residuals, []
        for rows in np.unique(np.geomspace(2, max(len(x) / 3, 2), BUMP_SCALES).astype(int)):
            smooth = np.convolve(residuals, np.full(rows, rows**-0.5), "same")
            for _ in range(BUMPS):
                top = int(smooth.argmax())
                near = slice(max(top - rows // 2, 0), top + rows // 2 + 1)
                bumps.append((-smooth[top], x[top], np.ptp(x[near])))
                smooth[max(top - rows, 0) : top + rows] = -np.inf
        chosen: list[tuple[float, float]] = []
        for _, centre, width in sorted(bumps):
            is_new = all(abs(centre - other) > min(width, wide) for other, wide in chosen)
            if is_new and len(chosen) < BUMPS:
                chosen.append((centre, width))
                yield np.vstack([fit.layout, [centre, width, 0.5]])
        is_under = np.abs(x - fit.layout[:, :1]) < fit.layout[:, 1:2]  # (peaks, rows)
        misfits = is_under @ (residuals**2 - np.mean(residuals**2))
        for index in np.argsort(-misfits)[:SPLIT_PEAKS]:
            centre, width, eta = fit.layout[index]
            halves = [
                [centre + s * SPLIT_OFFSET * width, SPLIT_WIDTH * width, eta] for s in (-1, 1)
            ]
            layout = np.vstack([fit.layout, halves[1]])
            layout[index] = halves[0]
            yield layout


def _binned(data: Dataset) -> Dataset:
    """Return the weighted means of at most MAX_ROWS runs of neighbouring rows."""
    if len(data) <= MAX_ROWS:
        return data
    starts = np.arange(0, len(data), len(data) // MAX_ROWS + 1)
    precisions = (data.noise.weights / data.noise.weights.max()) ** 2
    totals = np.add.reduceat(precisions, starts)
    x, y = (np.add.reduceat(precisions * values, starts) / totals for values in (data.x, data.y))
    return Dataset.of(x, y, totals**-0.5)


def choose_peaks(
    data: Dataset, whole: Dataset, number: int, shape: str | None, baseline: str | None
) -> tuple[Peaks, UserFormula]:
    """Return the model of a spectrum, and its formula, which finds its own initial guesses.

    A `shape` or a `baseline` of None is chosen by the Bayesian information criterion. `data` is the
    spectrum to choose on, and `whole` the table that it is a group of, or else the same.
    """
    choices = product([shape] if shape else SHAPES, [baseline] if baseline else AUTOMATIC_BASELINES)
    models = [Peaks(number, *choice) for choice in choices]
    peaks, dips = (PeakSearch(models[0]._replace(sign=s), data, whole).search(0) for s in (1, -1))
    sign = -1 if not dips.has_wrong_sign and dips.rss < DIPS_RSS * peaks.rss else 1
    searches = [PeakSearch(model._replace(sign=sign), data, whole) for model in models]
    # Each model also starts from what the others found, so that none loses by a poor optimum.
    layouts = [(peaks if sign > 0 else dips).layout]
    layouts += [search.search(0).layout for search in searches[1:]]
    fits = [_best(map(search.fit, layouts)) for search in searches]

    def criterion(pair: tuple[PeakSearch, PeakFit]) -> tuple[bool, float]:
        search, fit = pair
        rows, is_curved = search.data, search.peaks.baseline == "exponential"
        misfit = len(rows) * math.log(max(fit.rss, rows.noise.perfect_rss))
        charge = len(fit.values) * math.log(len(rows)) + EXPONENTIAL_BIC * is_curved
        return fit.has_wrong_sign, misfit + charge

    search, best = min(zip(searches, fits, strict=True), key=criterion)
    fewer = _best(search.fit(np.delete(best.layout, index, axis=0)) for index in range(number))
    has_spare = criterion((search, fewer)) < criterion((search, best))
    formula = search.peaks.formula(whole)._replace(guess=partial(_guess, search, best.layout))
    return search.peaks._replace(has_spare=has_spare), formula


def _guess(
    chosen: PeakSearch, layout: np.ndarray, data: Dataset, known: Constraints, effort: float
) -> np.ndarray:
    """Return initial guesses, (constants,). A peak whose centre the user gave keeps its number."""
    from scipy.optimize import linear_sum_assignment  # This is slow to import.

    search, given = replace(chosen, data=data), {**known.start, **known.fixed}
    names, defaults = search.peaks.formula(search.whole).names, search.peaks.bounds(search.whole)
    for name in names:  # Narrower bounds on a centre say where that peak is.
        if name.startswith("centre") and known.bounds.get(name) not in (None, defaults[name]):
            given.setdefault(name, float(np.clip(known.limits(name), *defaults[name]).mean()))
    keys = [[f"{key}{i + 1}" for key in ("centre", "fwhm")] for i in range(search.peaks.number)]
    wanted = np.array([[*(given.get(key, np.nan) for key in row), 0.5] for row in keys])
    if not (is_placed := np.isfinite(wanted[:, 0])).any():
        return search.search(effort, [layout]).values
    found = search.completed(wanted[is_placed]).layout
    # Peaks may trade places while the others are added, so each takes the nearest number again.
    nearest = linear_sum_assignment((wanted[is_placed, :1] - found[:, 0]) ** 2)[1]
    others = np.delete(found, nearest, axis=0)
    wanted[is_placed], wanted[~is_placed] = found[nearest], others[others[:, 0].argsort()]
    return search.fit(wanted).values
