"""Random initial guesses for a form's constants, drawn to suit the measured range of x.

Nonlinear least squares finds only a local minimum, so each form is fitted from many guesses. Each
inner sum is scaled so that it varies by a plausible amount over the measured x, and shifted so that
it crosses zero where a peak, a step or a pole could be.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from askfit.expr.program import Functions
from askfit.search.univariate.forms import CENTRED, Factor, Form, Term, factor_key, to_tree

POOL = 256  # So many guesses are drawn at once for each term or factor, and then reused.
MAX_REUSE = 4  # A pool is drawn anew once each of its guesses has been used so often on average.
PROBES = 24  # An inner sum's variation is measured at this many values of x.
X_TERM = (Factor("x"),)

# The standard deviation of an inner sum over the data is log-uniform between these limits.
SPREADS = {"sin": (0.3, 10), "cos": (0.3, 10), "exp": (0.15, 6), "rise": (0.15, 6)}
SPREADS |= dict.fromkeys(["gauss", "lorentz"], (0.5, 15))
SPREADS |= dict.fromkeys(["logistic", "tanh", "atan"], (0.5, 10))
DEFAULT_SPREAD = (0.3, 3)
EXPONENT_RANGE, WIDTH_RANGE = (-2.5, 3.0), (1e-3, 0.3)  # These are for `pow` and for `logsq`.
PERIODOGRAM_FRACTION = 0.3  # This fraction of a sine's guesses take a frequency seen in the data.


class InitialGuesses:
    """Draws initial guesses for the terms of any form, from pools that suit one table."""

    def __init__(
        self, X: np.ndarray, rng: np.random.Generator, frequencies: np.ndarray | None = None
    ) -> None:
        """`X`, (rows, variables), must be sorted. `frequencies` are tried in sines of x."""
        self._rng, self._frequencies = rng, frequencies
        self._probes = X[np.linspace(0, len(X) - 1, min(PROBES, len(X))).round().astype(int)]
        self._pools: dict[str, np.ndarray] = {}
        self._curves: dict[str, np.ndarray] = {}
        self._drawn: Counter[str] = Counter()

    def draw(self, term: Term, count: int) -> np.ndarray:
        """Return guesses, (count, constants), for a term of the outer sum.

        Its weight is left at 1, since the fit solves for that by linear least squares.
        """
        self._drawn[term.key] += count
        if self._drawn[term.key] > MAX_REUSE * POOL and "(" in term.key:
            for name in [term.key, *map(_pool_name, term.factors)]:
                self._pools.pop(name, None)
            self._curves.pop(term.key, None)
            self._drawn[term.key] = 0
        return self._term_pool(term)[int(self._rng.random() * (POOL - count + 1)) :][:count]

    def draw_sum(self, form: Form, kind: str) -> np.ndarray:
        """Return guesses, (POOL, constants), for the inner sum of a factor of this kind."""
        rng, columns = self._rng, []
        spread = self._log_uniform(*SPREADS.get(kind, DEFAULT_SPREAD))
        varying = [term for term in form if term.factors]
        total = np.zeros((POOL, len(self._probes)))
        for term in varying:
            rows = rng.permutation(POOL)
            constants, curve = self._term_pool(term)[rows], self._curve(term)[rows]
            if term.weight is not None:
                size = rng.choice([-1, 1], POOL) if len(varying) == 1 else rng.normal(0, 0.8, POOL)
                weights = spread * size / curve.std(axis=1)
                constants[:, 0] = np.nan_to_num(weights, copy=False, nan=1, posinf=1, neginf=-1)
                if kind in ("sin", "cos") and term.factors == X_TERM:
                    constants[:, 0] = self._with_frequencies(constants[:, 0])
                curve = curve * constants[:, :1]
            columns.append(constants)
            total += curve
        if len(varying) < len(form):
            columns.append(self._offsets(total, kind)[:, None])
        return np.concatenate(columns, axis=1)

    def _with_frequencies(self, drawn: np.ndarray) -> np.ndarray:
        """Replace some of the drawn frequencies, (POOL,), with those of the periodogram."""
        if self._frequencies is None:
            return drawn
        observed = self._rng.choice(self._frequencies, POOL) * np.sign(drawn)
        return np.where(self._rng.random(POOL) < PERIODOGRAM_FRACTION, observed, drawn)

    def _offsets(self, total: np.ndarray, kind: str) -> np.ndarray:
        """Return (POOL,) constant terms for sums whose other terms are `total`, (POOL, probes).

        A wave gets a random phase. Any other sum is made to cross zero, either among the data or
        at some distance outside them. The CENTRED kinds nearly always cross it among the data.
        """
        rng, rows = self._rng, np.arange(POOL)
        position = rng.uniform(0, total.shape[1] - 1, POOL)
        left = position.astype(int)
        inside = total[rows, left] + (position - left) * np.diff(total)[rows, left]
        if kind in ("sin", "cos"):
            return rng.uniform(-np.pi, np.pi, POOL)
        low, high = total.min(axis=1), total.max(axis=1)
        gap = (high - low) * self._log_uniform(0.01, 3)
        outside = np.where(rng.random(POOL) < 0.5, low - gap, high + gap)
        return -np.where(rng.random(POOL) < (0.9 if kind in CENTRED else 0.45), inside, outside)

    def _term_pool(self, term: Term) -> np.ndarray:
        """Return the cached guesses, (POOL, constants), for a term with a weight of 1."""
        name = term.key
        if name not in self._pools:
            pools = [np.ones((POOL, int(term.weight is not None)))]
            for index, factor in enumerate(term.factors):
                if factor.inner:  # The pool is rolled, so that like factors get different guesses.
                    pool = self._factor_pool(factor)
                    pools.append(np.roll(pool, index, axis=0) if index else pool)
            self._pools[name] = np.concatenate(pools, axis=1)
        return self._pools[name]

    def _factor_pool(self, factor: Factor) -> np.ndarray:
        """Return the cached guesses, (POOL, constants), for a factor's inner sum and parameter."""
        name = _pool_name(factor)
        if name not in self._pools:
            with np.errstate(all="ignore"):
                pool = self.draw_sum(factor.inner, factor.kind)
            if factor.kind == "pow":
                pool = np.column_stack([pool, self._rng.uniform(*EXPONENT_RANGE, POOL)])
            elif factor.kind == "logsq":
                pool = np.column_stack([pool, self._log_uniform(*WIDTH_RANGE)])
            self._pools[name] = pool
        return self._pools[name]

    def _curve(self, term: Term) -> np.ndarray:
        """Return the term's values, (POOL, probes), under each of its guesses."""
        name = term.key
        if name not in self._curves:
            pool = self._term_pool(term)
            function = Functions.of([to_tree((term,))], pool[:1])
            curves = replace(function[np.zeros(POOL, int)], constants=pool)(self._probes)
            self._curves[name] = np.nan_to_num(curves, copy=False, nan=0, posinf=0, neginf=0)
        return self._curves[name]

    def _log_uniform(self, low: float, high: float) -> np.ndarray:
        return np.exp(self._rng.uniform(np.log(low), np.log(high), POOL))


def _pool_name(factor: Factor) -> str:
    return "factor " + factor_key(factor._replace(power=1))


def strongest_frequencies(x: np.ndarray, y: np.ndarray, count: int = 5) -> np.ndarray:
    """Return up to `count` peaks of the periodogram of y, after a linear trend is removed.

    `x` and `y` are (rows,), sorted by x. The frequencies are in radians per unit of x.
    """
    position = (x - x[0]) / (x[-1] - x[0])
    trend = np.vander(position, 2)
    detrended = y - trend @ np.linalg.lstsq(trend, y)[0]
    grid = np.arange(1, np.pi * min(len(x), 400), 0.7)  # It ends at the Nyquist frequency or below.
    power = np.pad(np.abs(np.exp(1j * np.outer(grid, position)) @ detrended), 1)
    peaks = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    return grid[peaks[np.argsort(-power[peaks + 1], kind="stable")[:count]]] / (x[-1] - x[0])
