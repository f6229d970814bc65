"""A regressor with no network: a library of training's skeletons, ranked by description length.

Two regressors with no network: a floor that guesses, and a ceiling that is told the answer.

The setting that experimenters face: few points, with noise.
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

DRAWS = 128  # curves tabulated for each skeleton
GRID_POINTS = 121
ALWAYS_FITTED = 24  # the commonest skeletons
ALSO_FITTED = 40  # the others whose tabulated curves look most like the data
STARTS = 3
CONSTANT_SCALE = 1.5  # the size of constant that is cheapest to describe
NOISE_FLOOR = 1e-10  # relative to y; smaller residuals are rounding, and earn nothing more


def commonest_skeletons(counts: Mapping[str, int], size: int) -> dict[Node, float]:
    """Each one's share of the counts, commonest first. Spellings of one skeleton are pooled."""
    spellings: dict[Node, Node] = {}
    pooled: Counter[Node] = Counter()
    for text in sorted(counts, key=lambda text: (text.count("C"), text)):
        meaning = canonical_skeleton(parse(text))
        pooled[spellings.setdefault(meaning, parse(text))] += counts[text]
    return {skeleton: count / pooled.total() for skeleton, count in pooled.most_common(size)}


class Library:
    """For one variable within plus or minus `x_limit`. It is never told the noise level."""

    def __init__(self, shares: Mapping[Node, float], x_limit: float) -> None:
        self.skeletons, self.x_limit = list(shares), x_limit
        self._form_nats = -np.log(list(shares.values()))
        self._free = np.array([list(canonical_skeleton(s).walk()).count(C) for s in shares])
        self._sizes = [compile_tree(skeleton).n_constants for skeleton in shares]
        shape = (len(shares), DRAWS, max(self._sizes))
        self._draws = random_stream("library").uniform(-START_RANGE, START_RANGE, shape)
        self._functions = Functions.of(self.skeletons, self._draws[:, 0])

    def shortest(self, x: np.ndarray, y: np.ndarray) -> Fit | None:
        """The fit that describes the points in the fewest nats."""
        x, y = x[np.isfinite(y)], y[np.isfinite(y)]
        if len(y) < 2:
            return None
        misfit = self._misfit(x[:, 0], y)
        promise = self._form_nats + (len(y) - 2) / 2 * np.log(misfit.min(axis=1))
        promise[:ALWAYS_FITTED] = -np.inf
        chosen = promise.argsort(kind="stable")[: ALWAYS_FITTED + ALSO_FITTED]
        closest = misfit[chosen].argsort(axis=1)[:, :STARTS]
        fits = [
            fit_least_squares(
                self.skeletons[i], x, y, self._draws[i, draws, : self._sizes[i]], polish=False
            )
            for i, draws in zip(chosen, closest, strict=True)
        ]
        nats = self._description_lengths(chosen, fits, x, y)
        return fits[int(nats.argmin())] if np.isfinite(nats.min()) else None

    @cached_property
    def _curves(self) -> np.ndarray:
        """(grid points, skeletons * draws), each centred on its median."""
        rows = np.arange(len(self.skeletons)).repeat(DRAWS)
        drawn = replace(self._functions[rows], constants=self._draws.reshape(len(rows), -1))
        # The grid is shifted a little, to miss the common pole at zero.
        grid = np.linspace(-self.x_limit, self.x_limit, GRID_POINTS) + 1e-4
        curves = np.nan_to_num(drawn(grid[:, None])).clip(-1e12, 1e12)
        return np.ascontiguousarray((curves - np.median(curves, axis=1)[:, None]).T, np.float32)

    @np.errstate(all="ignore")
    def _misfit(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(skeletons, draws): the share of y's variance that a scaled and shifted curve leaves."""
        nearest = np.rint((x / self.x_limit + 1) / 2 * (GRID_POINTS - 1)).astype(int)
        curves = self._curves[nearest.clip(0, GRID_POINTS - 1)]
        curves -= curves.mean(axis=0)
        unit = (y - y.mean()) / np.linalg.norm(y - y.mean())
        explained = (unit.astype(np.float32) @ curves) ** 2 / np.einsum("pc,pc->c", curves, curves)
        return (1 - np.nan_to_num(explained, posinf=0)).clip(1e-4).reshape(-1, DRAWS)

    @np.errstate(all="ignore")
    def _description_lengths(
        self, chosen: np.ndarray, fits: list[Fit], x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """Nats for the form, the constants (as precise as the data fix them) and the residuals."""
        constants = np.zeros((len(fits), max(len(fit.constants) for fit in fits)))
        for row, fit in zip(constants, fits, strict=True):
            row[: len(fit.constants)] = fit.constants
        spare = len(y) - self._free[chosen]
        variance = np.array([fit.error for fit in fits]) / spare
        variance += NOISE_FLOOR**2 * np.mean(y**2) + np.finfo(float).tiny
        fitted = replace(self._functions[chosen], constants=constants)
        slopes = fitted.with_derivatives(x, by_x=False).by_constant
        widths = np.full(constants.shape[1], CONSTANT_SCALE)
        precision = [
            precision_nats(J.T.copy(), widths, v) for J, v in zip(slopes, variance, strict=True)
        ]
        size = np.log1p((constants / CONSTANT_SCALE) ** 2).sum(axis=1)
        residuals = (len(y) * np.log(variance) + spare) / 2
        nats = self._form_nats[chosen] + precision + size + residuals
        return np.where((spare > 0) & ~np.isnan(nats), nats, np.inf)


def evaluate_controls(
    cases: Corpus, counts: Mapping[str, int], settings: Controls, seed: int
) -> pd.DataFrame:
    """One row for each case and control. `counts` has the training skeletons."""

    def fit(skeletons: Sequence[Sequence[Node]], starts: int) -> Iterator[Fit | None]:
        for case, tried in enumerate(skeletons):
            rng = random_stream(seed, "starts", case)
            yield best_fit(tried, cases.x[case], cases.y[case], starts, rng)

    commonest = list(commonest_skeletons(counts, settings.skeletons))
    fits = {
        "commonest": fit([commonest] * len(cases), settings.starts),
        "true_skeleton": fit([[parse(target)] for target in cases.target], settings.true_starts),
    }
    tables = [score_fits(cases, fits[name], name, "least_squares") for name in fits]
    return pd.concat(tables, ignore_index=True)


def evaluate_under_noise(
    library: Library,
    design: Design,
    cases: Corpus,
    conditions: Iterable[tuple[int, float]],
    seed: int,
    misled: bool = False,
) -> pd.DataFrame:
    """One regressor for every design, at each number of points and level of noise."""
    tables = []
    for points, noise in conditions:
        x, y = run_experiment(design, cases.functions, points, library.x_limit, seed, noise, misled)
        fits, measured = map(library.shortest, x, y), replace(cases, x=x, y=y)
        tables.append(score_fits(measured, fits, "library", "description_length", noise))
    return pd.concat(tables, ignore_index=True)
