"""This module has the regressors that use a library of skeletons in place of a network.

`Library` fits the most common skeletons of the training set, and selects one by minimum description
length. It is the regressor for every design when the points are few and noisy, as they are in a
real experiment (`evaluate_under_noise`). `evaluate_controls` scores two simpler regressors, which
show what is possible with no network and with the true skeleton.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import Functions, compile_tree
from askfit.expr.tree import C, Node
from askfit.seeds import random_stream
from askfit.solve.covariance import precision_nats
from askfit.studies.common.constants import START_RANGE, Fit, best_fit, fit_least_squares
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, run_experiment
from askfit.studies.common.symbolic_metrics import canonical_skeleton
from askfit.studies.quosr.scoring import score_fits
from askfit.studies.quosr.settings import Controls

# Skeletons are screened by comparing the data with curves that were tabulated in advance.
DRAWS = 128  # Each skeleton is tabulated with this many random sets of constants,
GRID_POINTS = 121  # at this many evenly spaced x.
GRID_SHIFT = 1e-4  # The grid is shifted by this much, to miss the common pole at zero.
MAX_CURVE_Y = 1e12  # Curves are clipped to this size, so that their squares fit single precision.
MIN_UNEXPLAINED = 1e-4  # Screening does not distinguish curves that match better than this.

ALWAYS_FITTED = 24  # This many of the most common skeletons are always fitted,
BEST_SCREENED = 40  # and so are this many others, which screening ranks highest.
INITIAL_GUESSES = 3  # A fit starts from the constants of this many of the closest curves.
CONSTANT_SCALE = 1.5  # This is the width of the prior on each constant.
NOISE_FLOOR = 1e-10  # Residuals below this fraction of y are rounding error, and earn no credit.


def commonest_skeletons(counts: Mapping[str, int], size: int) -> dict[Node, float]:
    """Return the `size` most common skeletons with their relative frequencies, in that order.

    Equivalent skeletons are pooled under the one that has the fewest constants.
    """
    representatives: dict[Node, Node] = {}
    pooled: Counter[Node] = Counter()
    for text in sorted(counts, key=lambda text: (text.count("C"), text)):
        canonical = canonical_skeleton(parse(text))
        pooled[representatives.setdefault(canonical, parse(text))] += counts[text]
    return {skeleton: count / pooled.total() for skeleton, count in pooled.most_common(size)}


class Library:
    """This regressor selects a skeleton by minimum description length, without knowing the noise.

    It handles one variable within plus or minus `x_limit`. `frequencies` gives each skeleton's
    prior probability, with the most common skeleton first.
    """

    def __init__(self, frequencies: Mapping[Node, float], x_limit: float) -> None:
        self.skeletons, self.x_limit = list(frequencies), x_limit
        self._skeleton_cost = -np.log(list(frequencies.values()))
        self._n_constants = [compile_tree(skeleton).n_constants for skeleton in frequencies]
        # Redundant constants, such as the second in C*x1*C, use up no degree of freedom.
        self._n_free = np.array([list(canonical_skeleton(s).walk()).count(C) for s in frequencies])
        shape = (len(frequencies), DRAWS, max(self._n_constants))
        self._draws = random_stream("library").uniform(-START_RANGE, START_RANGE, shape)
        self._functions = Functions.of(self.skeletons, self._draws[:, 0])

    def shortest(self, x: np.ndarray, y: np.ndarray) -> Fit | None:
        """Return the fit with the shortest description length, or None if no skeleton fits.

        x is (points, 1) and y is (points,). Points whose y is not finite are ignored.
        """
        x, y = x[np.isfinite(y)], y[np.isfinite(y)]
        if len(y) < 2:
            return None
        unexplained = self._unexplained_variance(x[:, 0], y)
        # Screen by a rough description length, with two points spent on the offset and the scale.
        rough_length = self._skeleton_cost + (len(y) - 2) / 2 * np.log(unexplained.min(axis=1))
        rough_length[:ALWAYS_FITTED] = -np.inf
        chosen = rough_length.argsort(kind="stable")[: ALWAYS_FITTED + BEST_SCREENED]
        closest = unexplained[chosen].argsort(axis=1)[:, :INITIAL_GUESSES]
        fits = []
        for index, draws in zip(chosen, closest, strict=True):
            guesses = self._draws[index, draws, : self._n_constants[index]]
            fits.append(fit_least_squares(self.skeletons[index], x, y, guesses, polish=False))
        lengths = self._description_lengths(chosen, fits, x, y)
        return fits[int(lengths.argmin())] if np.isfinite(lengths.min()) else None

    @cached_property
    def _curves(self) -> np.ndarray:
        """Return the tabulated curves, (grid points, skeletons * draws), less their medians."""
        rows = np.arange(len(self.skeletons)).repeat(DRAWS)
        functions = replace(self._functions[rows], constants=self._draws.reshape(len(rows), -1))
        grid = np.linspace(-self.x_limit, self.x_limit, GRID_POINTS) + GRID_SHIFT
        curves = np.nan_to_num(functions(grid[:, None])).clip(-MAX_CURVE_Y, MAX_CURVE_Y)
        return np.ascontiguousarray((curves - np.median(curves, axis=1)[:, None]).T, np.float32)

    @np.errstate(all="ignore")
    def _unexplained_variance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return 1 - R^2 from regressing y on each tabulated curve, (skeletons, draws)."""
        nearest = np.rint((x / self.x_limit + 1) / 2 * (GRID_POINTS - 1)).astype(int)
        curves = self._curves[nearest.clip(0, GRID_POINTS - 1)]
        curves -= curves.mean(axis=0)
        unit_y = (y - y.mean()) / np.linalg.norm(y - y.mean())
        r2 = (unit_y.astype(np.float32) @ curves) ** 2 / np.einsum("pc,pc->c", curves, curves)
        return (1 - np.nan_to_num(r2, posinf=0)).clip(MIN_UNEXPLAINED).reshape(-1, DRAWS)

    @np.errstate(all="ignore")
    def _description_lengths(
        self, chosen: np.ndarray, fits: list[Fit], x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """Return the description length of each fit in nats. `chosen` indexes their skeletons.

        It is the cost of the skeleton, of the constants to the precision that the data determine
        (Laplace's approximation), and of the residuals. It is infinite for a fit that has no
        residual degrees of freedom.
        """
        constants = np.zeros((len(fits), max(len(fit.constants) for fit in fits)))
        for row, fit in zip(constants, fits, strict=True):
            row[: len(fit.constants)] = fit.constants
        dof = len(y) - self._n_free[chosen]
        variance = np.array([fit.error for fit in fits]) / dof
        variance += NOISE_FLOOR**2 * np.mean(y**2) + np.finfo(float).tiny
        fitted = replace(self._functions[chosen], constants=constants)
        jacobians = fitted.with_derivatives(x, by_x=False).by_constant
        widths = np.full(constants.shape[1], CONSTANT_SCALE)
        precision_cost = [
            precision_nats(J.T.copy(), widths, v) for J, v in zip(jacobians, variance, strict=True)
        ]
        magnitude_cost = np.log1p((constants / CONSTANT_SCALE) ** 2).sum(axis=1)
        residual_cost = (len(y) * np.log(variance) + dof) / 2
        lengths = self._skeleton_cost[chosen] + precision_cost + magnitude_cost + residual_cost
        return np.where((dof > 0) & ~np.isnan(lengths), lengths, np.inf)


def evaluate_under_noise(
    library: Library,
    design: Design,
    cases: Corpus,
    conditions: Iterable[tuple[int, float]],
    seed: int,
    shuffled_responses: bool = False,
) -> pd.DataFrame:
    """Score a design with the library, and return one row for each condition and case.

    A condition is a number of points and a noise level, as `run_experiment` takes them.
    """
    tables = []
    for points, noise in conditions:
        x, y = run_experiment(
            design, cases.functions, points, library.x_limit, seed, noise, shuffled_responses
        )
        fits, measured = map(library.shortest, x, y), replace(cases, x=x, y=y)
        tables.append(score_fits(measured, fits, "library", "description_length", noise))
    return pd.concat(tables, ignore_index=True)


def evaluate_controls(
    cases: Corpus, counts: Mapping[str, int], settings: Controls, seed: int
) -> pd.DataFrame:
    """Score the two control regressors, and return one row for each control and case.

    `commonest` tries the most common skeletons in `counts`, the training set's, on every case. It
    is the floor that a network should beat. `true_skeleton` is given the answer, and is a ceiling.
    """

    def fit(skeletons_by_case: Sequence[Sequence[Node]], starts: int) -> Iterator[Fit | None]:
        for case, skeletons in enumerate(skeletons_by_case):
            rng = random_stream(seed, "starts", case)
            yield best_fit(skeletons, cases.x[case], cases.y[case], starts, rng)

    commonest = list(commonest_skeletons(counts, settings.skeletons))
    fits = {
        "commonest": fit([commonest] * len(cases), settings.starts),
        "true_skeleton": fit([[parse(target)] for target in cases.target], settings.true_starts),
    }
    tables = [score_fits(cases, fits[name], name, "least_squares") for name in fits]
    return pd.concat(tables, ignore_index=True)
