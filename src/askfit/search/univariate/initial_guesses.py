"""Starting values for a form's constants, drawn to suit the data.

Each inner sum is scaled to swing by a plausible amount over the measured x, and shifted to cross
zero where a peak, a step or a pole could be.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from askfit.expr.program import Functions
from askfit.search.univariate.forms import Factor, Form, Term, factor_key, to_tree

POOL = 256  # draws kept for each part
REUSE = 4  # how often a draw is used, on average, before its pool is drawn anew
PROBES = 24  # points at which swings are measured
X_TERM = (Factor("x"),)

# The standard deviation of an inner sum is log-uniform between these.
SWINGS = {"sin": (0.3, 10), "cos": (0.3, 10), "exp": (0.15, 6), "rise": (0.15, 6)}
SWINGS |= dict.fromkeys(["gauss", "lorentz"], (0.5, 15))
SWINGS |= dict.fromkeys(["logistic", "tanh", "atan"], (0.5, 10))
PLAIN_SWING = (0.3, 3)
# These do their work where the sum is zero.
CENTRED = ("gauss", "lorentz", "logistic", "tanh", "atan", "abs", "ramp", "clip", "step")
EXPONENTS = (-2.5, 3.0)


class InitialGuesses:
    """Draws for the terms of any form, from pools that suit one table."""

    def __init__(
        self, X: np.ndarray, rng: np.random.Generator, frequencies: np.ndarray | None = None
    ) -> None:
        """`X`: (rows, variables) is sorted. `frequencies` are worth trying in a sine of x."""
        self._rng, self._frequencies = rng, frequencies
        self._probes = X[np.linspace(0, len(X) - 1, min(PROBES, len(X))).round().astype(int)]
        self._pools: dict[str, np.ndarray] = {}
        self._curves: dict[str, np.ndarray] = {}
        self._drawn: Counter[str] = Counter()

    def draw(self, term: Term, count: int) -> np.ndarray:
        """(count, constants) for an outer term. Its weight is 1: the fit solves for that."""
        self._drawn[term.key] += count
        if self._drawn[term.key] > REUSE * POOL and "(" in term.key:
            for name in [term.key, *map(_pool_name, term.factors)]:
                self._pools.pop(name, None)
            self._curves.pop(term.key, None)
            self._drawn[term.key] = 0
        return self._term(term)[int(self._rng.random() * (POOL - count + 1)) :][:count]

    def draw_sum(self, form: Form, kind: str) -> np.ndarray:
        """(POOL, constants) for the inner sum of a factor of this kind."""
        rng, columns = self._rng, []
        swing = self._log_uniform(*SWINGS.get(kind, PLAIN_SWING))
        varying = [term for term in form if term.factors]
        total = np.zeros((POOL, len(self._probes)))
        for term in varying:
            rows = rng.permutation(POOL)
            constants, curve = self._term(term)[rows], self._curve(term)[rows]
            if term.weight is not None:
                size = rng.choice([-1, 1], POOL) if len(varying) == 1 else rng.normal(0, 0.8, POOL)
                constants[:, 0] = np.nan_to_num(swing * size / curve.std(axis=1), False, 1, 1, -1)
                if kind in ("sin", "cos") and term.factors == X_TERM:
                    constants[:, 0] = self._with_frequencies(constants[:, 0])
                curve = curve * constants[:, :1]
            columns.append(constants)
            total += curve
        if len(varying) < len(form):
            columns.append(self._shift(total, kind)[:, None])
        return np.concatenate(columns, axis=1)

    def _with_frequencies(self, drawn: np.ndarray) -> np.ndarray:
        if self._frequencies is None:
            return drawn
        seen = self._rng.choice(self._frequencies, POOL) * np.sign(drawn)
        return np.where(self._rng.random(POOL) < 0.3, seen, drawn)

    def _shift(self, total: np.ndarray, kind: str) -> np.ndarray:
        rng, rows = self._rng, np.arange(POOL)
        place = rng.uniform(0, total.shape[1] - 1, POOL)
        left = place.astype(int)
        inside = total[rows, left] + (place - left) * np.diff(total)[rows, left]
        if kind in ("sin", "cos"):
            return rng.uniform(-np.pi, np.pi, POOL)
        low, high = total.min(axis=1), total.max(axis=1)
        gap = (high - low) * self._log_uniform(0.01, 3)
        outside = np.where(rng.random(POOL) < 0.5, low - gap, high + gap)
        return -np.where(rng.random(POOL) < (0.9 if kind in CENTRED else 0.45), inside, outside)

    def _term(self, term: Term) -> np.ndarray:
        name = term.key
        if name not in self._pools:
            pools = [np.ones((POOL, int(term.weight is not None)))]
            for place, factor in enumerate(term.factors):
                if factor.inner:  # rolled, so that two like factors get different draws
                    pool = self._factor(factor)
                    pools.append(np.roll(pool, place, axis=0) if place else pool)
            self._pools[name] = np.concatenate(pools, axis=1)
        return self._pools[name]

    def _factor(self, factor: Factor) -> np.ndarray:
        name = _pool_name(factor)
        if name not in self._pools:
            with np.errstate(all="ignore"):
                pool = self.draw_sum(factor.inner, factor.kind)
            if factor.kind == "pow":
                pool = np.column_stack([pool, self._rng.uniform(*EXPONENTS, POOL)])
            elif factor.kind == "logsq":
                pool = np.column_stack([pool, self._log_uniform(1e-3, 0.3)])
            self._pools[name] = pool
        return self._pools[name]

    def _curve(self, term: Term) -> np.ndarray:
        """(POOL, probes): the term at each of its draws."""
        name = term.key
        if name not in self._curves:
            pool = self._term(term)
            one = Functions.of([to_tree((term,))], pool[:1])
            curves = replace(one[np.zeros(POOL, int)], constants=pool)(self._probes)
            self._curves[name] = np.nan_to_num(curves, False, 0, 0, 0)
        return self._curves[name]

    def _log_uniform(self, low: float, high: float) -> np.ndarray:
        return np.exp(self._rng.uniform(np.log(low), np.log(high), POOL))


def _pool_name(factor: Factor) -> str:
    return "factor " + factor_key(factor._replace(power=1))


def strongest_frequencies(x: np.ndarray, y: np.ndarray, count: int = 5) -> np.ndarray:
    """The peaks of the periodogram of y less its trend, in radians for each unit of sorted x."""
    unit = (x - x[0]) / (x[-1] - x[0])
    trend = np.vander(unit, 2)
    wiggle = y - trend @ np.linalg.lstsq(trend, y)[0]
    tried = np.arange(1, np.pi * min(len(x), 400), 0.7)
    power = np.pad(np.abs(np.exp(1j * np.outer(tried, unit)) @ wiggle), 1)
    peaks = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    return tried[peaks[np.argsort(-power[peaks + 1], kind="stable")[:count]]] / (x[-1] - x[0])
