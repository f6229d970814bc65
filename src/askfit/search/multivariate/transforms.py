"""The transforms of y that a local search may be fitted to.

A transform may be far simpler than y is: for y = 1/(a + b + c), 1/y is a plain sum.
`transforms_of` lists those that need no constant. `scaled_transform` looks for one that does, as
y = k*a*asin(u) needs sin(y/(k*a)).
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import BRACKET, EXP
from askfit.search.multivariate.dictionary import Dictionary
from askfit.search.multivariate.expressions import LogScaler

MAX_EXP_ARGUMENT = 300.0  # The exponential of a larger y leaves no range to compute in.
# Each function of a law has an inverse, and a limit on its own values.
INVERSES: dict[int, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    layout.LOG: (np.exp, 12.0),
    layout.ASIN: (np.sin, math.pi / 2),
    layout.ACOS: (np.cos, math.pi),
    layout.ATAN: (np.tan, math.pi / 2),
    layout.TANH: (np.arctanh, 1.0),
}
# The largest value of the function is tried at these fractions of that limit.
SCALE_GRID = np.concatenate([[0.04, 0.06], np.linspace(0.09, 0.95, 18), [0.98, 0.9999]])
MAX_RATIONAL_TERMS = (
    21  # Quadratics are tried as well as lines, if they have at most so many terms.
)
REFINED, REFINEMENTS = 8, 14  # So many of the best scales are refined, in so many steps.
MIN_SCALE_GAIN = 100.0  # A scale must fit this many times better than those beside it on the grid.
EXACT_GAIN = 1e-6  # With this fraction of their misfit, it is exact.
RATIONAL_FIT_COST = 120_000  # Each fit of a rational function costs this much of the budget.


class Transform(NamedTuple):
    """A function of y that a local search may be fitted to."""

    values: np.ndarray  # (rows,) divided by their geometric mean
    invert: Callable[[Expression], Expression]  # It turns an expression for them into one for y.


@np.errstate(all="ignore")
def transforms_of(
    y: np.ndarray, scaler: LogScaler, signs: np.ndarray, kinds: list[int]
) -> dict[str, Transform]:
    """Return, by name, the transforms that suit this y and that these kinds of factor can invert.

    `y` is (rows,), in the user's units. `signs`, (variables, rows), are those of the variables.
    """
    z = y / scaler.y_unit
    transforms = {"y": Transform(z, lambda expression: expression)}

    def add(name: str, values: np.ndarray, kind: int, power: float, outer: Expression) -> None:
        """Add a transform for which y is the term `outer` times kind(values)**power."""
        if kind in kinds and np.isfinite(values).all():
            unit = math.exp(expressions.mean_log(values))
            transforms[name] = Transform(values / unit, partial(wrapped, unit, kind, power, outer))

    add("1/y", 1 / z, BRACKET, -1, expressions.term(1))
    if (sign := _sign_term(z, signs)) is not None:  # These lose y's sign, which a term restores.
        add("y**2", z**2, BRACKET, 0.5, sign)
        add("1/y**2", z**-2, BRACKET, -0.5, sign)
        add("log", np.log(np.abs(z)), EXP, 1, sign)
    # The rest apply to y in the user's units. A small y is skipped, as they are then nearly linear.
    to_scaled, largest = expressions.term(1 / scaler.y_unit), np.abs(y).max()
    if largest < MAX_EXP_ARGUMENT and np.ptp(y) > 0.01:
        add("exp", np.exp(y), layout.LOG, 1, to_scaled)
    if 0.3 < largest <= math.pi / 2:
        add("sin", np.sin(y), layout.ASIN, 1, to_scaled)
        add("tan", np.tan(y), layout.ATAN, 1, to_scaled)
    if 0.3 < largest <= math.pi and y.min() >= 0:
        add("cos", np.cos(y), layout.ACOS, 1, to_scaled)
    return transforms


def wrapped(
    unit: float, kind: int, power: float, outer: Expression, inner: Expression
) -> Expression:
    """Return outer * kind(unit * inner)**power."""
    inner = edits.copy(inner)
    inner["value"][inner["depth"] == 0] *= unit
    return edits.insert(outer, 0, edits.factor(kind, power, inner))


def _sign_term(y: np.ndarray, signs: np.ndarray) -> Expression | None:
    """Return a term that equals sign(y), if some product of the variables' signs does."""
    products = np.sign(y)[None]  # Row i is sign(y) times the signs of the variables in mask i.
    for sign in signs:
        products = np.concatenate([products, products * np.where(sign < 0, -1, 1)])
    masks = np.flatnonzero(np.abs(products.sum(axis=1)) == np.count_nonzero(y))
    if not len(masks):
        return None
    return expressions.term(math.copysign(1, products[masks[0]].sum()), odd=int(masks[0]))


@np.errstate(all="ignore")
def scaled_transform(z: np.ndarray, rows: np.ndarray, dictionary: Dictionary) -> Transform | None:
    """Return a transform f(z/(k*a)) that is a ratio of polynomials for just one k, if there is one.

    `z` is y in the scaler's units, and `dictionary` is on its `rows`. f is an inverse function, and
    a is 1 or a variable. The transform's values are NaN outside `rows`.
    """
    factors, limit = dictionary.monomials(1), min(MAX_RATIONAL_TERMS, len(rows) // 3)
    bases = [
        laws.values.T for laws in (factors, dictionary.monomials(2)) if len(laws.values) <= limit
    ]
    kinds, dips = sorted(INVERSES.keys() & dictionary.kinds), []
    for basis, kind, index in product(bases, kinds, range(len(factors.values))):
        argument = z[rows] / factors.values[index]
        argument *= np.sign(np.median(argument))
        grid = np.log(SCALE_GRID * INVERSES[kind][1] / np.abs(argument).max())
        if not np.isfinite(grid).all():
            continue
        at = partial(_rational_misfits, basis, INVERSES[kind][0], argument)
        misfits = at(grid)
        dictionary.spent += RATIONAL_FIT_COST * len(grid)
        beside = np.sqrt(misfits[:-2] * misfits[2:])
        for dip in np.flatnonzero(misfits[1:-1] < np.minimum(misfits[:-2], misfits[2:])):
            dips.append((misfits[dip + 1] / beside[dip], beside[dip], kind, index, at, grid[dip:]))
    found = []
    for _, level, kind, index, at, grid in sorted(dips, key=lambda dip: dip[0])[:REFINED]:
        log_scale = _minimum(at, grid[0], grid[2])
        # Among the exact ones, lines go before quadratics.
        gain = max(at(np.array([log_scale]))[0] / level, EXACT_GAIN)
        found.append((gain, at.args[0].shape[1], kind, index, log_scale))
        dictionary.spent += RATIONAL_FIT_COST * REFINEMENTS
    ratio, _, kind, index, log_scale = min(found, default=(1.0, 0, 0, 0, 0.0))
    if not ratio < 1 / MIN_SCALE_GAIN:
        return None
    argument, values = z[rows] / factors.values[index], np.full(len(z), np.nan)
    scale = math.copysign(math.exp(log_scale), np.median(argument))
    values[rows] = INVERSES[kind][0](argument * scale)
    unit = math.exp(expressions.mean_log(values[rows]))
    outer = expressions.term(1 / scale, factors.exponents[index])
    return Transform(values / unit, partial(wrapped, unit, kind, 1, outer))


def _rational_misfits(
    basis: np.ndarray,
    inverse: Callable[[np.ndarray], np.ndarray],
    u: np.ndarray,
    log_scales: np.ndarray,
) -> np.ndarray:
    """Return how far the inverse function of u, at each scale, is from a ratio P/Q of polynomials.

    That is the sine of the least angle between any P and any Q times the function. `basis` is
    (rows, monomials), and `log_scales` and the result are (scales,).
    """
    values = inverse(np.outer(np.exp(log_scales), u))
    low, middle, high = np.sort(values)[:, np.array([1, 5, 9]) * len(u) // 10].T[..., None]
    values, size = (values - middle) / (high - low), basis.shape[1]
    is_finite = np.isfinite(values).all(axis=1)
    values = values[is_finite, :, None]
    weighted = basis / np.hypot(1, values)  # No row near a pole may decide alone.
    both = np.concatenate([weighted, weighted * values], axis=2)
    # In the triangular factor, the last rows are the part of Q times the function outside any P.
    triangle = np.asarray(np.linalg.qr(both, mode="r"))
    below = np.linalg.qr(triangle[:, :, size:])[0]
    misfits = np.full(len(log_scales), np.inf)
    misfits[is_finite] = np.linalg.svd(below[:, size:], compute_uv=False)[:, -1]
    return misfits


def _minimum(misfits: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> float:
    """Return the log of the scale with the least misfit, between `low` and `high`."""
    from scipy.optimize import minimize_scalar  # This is slow to import, and seldom needed.

    def square(log_scale: float) -> float:
        return float(misfits(np.array([log_scale]))[0] ** 2)

    options = {"maxiter": REFINEMENTS, "xatol": 1e-10}
    return float(minimize_scalar(square, bounds=(low, high), options=options).x)
