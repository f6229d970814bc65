"""Fitting a skeleton's constants to points."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from askfit.expr.program import Functions, compile_tree
from askfit.expr.tree import Node
from askfit.regress.bfgs import minimise_from_starts
from askfit.regress.marquardt import fit_from_starts

PERFECT = 1e-24  # squared error over squared y at which fits differ only by rounding
START_RANGE = 2.0


class Fit(NamedTuple):
    skeleton: Node
    constants: np.ndarray
    error: float


@np.errstate(all="ignore")
def fit_bfgs(skeleton: Node, x: np.ndarray, y: np.ndarray) -> Fit:
    """SymbolicGPT's way: one BFGS run from all ones, on the mean of (y - f)^2 / |y + 1e-5|."""
    x, y = _known_points(x, y)
    start = np.ones(compile_tree(skeleton).n_constants)
    function = Functions.of([skeleton], start[None])
    weights = 1 / np.abs(y + 1e-5) / len(y)

    def loss(constants: np.ndarray) -> tuple[float, np.ndarray]:
        predicted, _, slopes = replace(function, constants=constants[None]).with_derivatives(x)
        residuals = predicted[0] - y
        return float(weights @ residuals**2), 2 * (weights * residuals) @ slopes[0]

    constants = minimize(loss, start, jac=True, method="BFGS").x if len(start) else start
    return Fit(skeleton, constants, loss(constants)[0])


def fit_least_squares(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: np.ndarray, polish: bool = True
) -> Fit:
    """Levenberg-Marquardt from each row of `starts`, and for longer from the best if `polish`.

    The error is the sum of squares.
    """
    x, y = _known_points(x, y)
    program = compile_tree(skeleton)
    if starts.shape[1] != program.n_constants or not len(starts):
        raise ValueError(f"Need starts of {program.n_constants} constants, not {starts.shape}")
    starts = np.array(starts, np.float64, order="C")
    linear = linear_constants(skeleton)
    starts = starts[:1] if linear.all() else starts
    fitted = fit_from_starts(
        program.code, program.operand, linear, starts, x, y, _perfect(y), polish
    )
    return Fit(skeleton, *fitted)


@lru_cache(maxsize=1 << 14)
def linear_constants(node: Node) -> np.ndarray:
    """A mask of constants that the result is jointly linear in: one factor of each term."""
    if node.op == "const":
        return np.ones(1, bool)
    masks = [linear_constants(arg) for arg in node.args]
    if node.op in ("add", "sub", "neg"):
        kept = range(len(masks))
    elif node.op in ("mul", "div"):
        place = int(node.op == "mul" and not masks[0].any())
        kept = range(place, place + 1)
    else:
        kept = range(0)
    return np.concatenate([np.zeros(0, bool), *(m & (i in kept) for i, m in enumerate(masks))])


def fit_random_starts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    size = compile_tree(skeleton).n_constants
    return fit_least_squares(skeleton, x, y, rng.uniform(-START_RANGE, START_RANGE, (starts, size)))


def fit_bfgs_restarts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    """NeSymReS's way: BFGS on the sum of squares, from standard normal starts."""
    x, y = _known_points(x, y)
    code, operand, size = compile_tree(skeleton)
    guesses = rng.standard_normal((starts, size))
    return Fit(skeleton, *minimise_from_starts(code, operand, guesses, x, y, _perfect(y)))


def best_fit(
    skeletons: Iterable[Node],
    x: np.ndarray,
    y: np.ndarray,
    starts: int,
    rng: np.random.Generator,
    method: Callable[..., Fit] = fit_random_starts,
) -> Fit | None:
    """The best fit wins. Among perfect fits, the fewest constants win, then the first given."""
    best, perfect = None, _perfect(y)
    for skeleton in sorted(skeletons, key=lambda tree: compile_tree(tree).n_constants):
        fit = method(skeleton, x, y, starts, rng)
        if fit.error < (best.error if best else np.inf):
            best = fit
        if fit.error <= perfect:
            break
    return best


def _known_points(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(y)
    return np.array(x[known], np.float64, order="C"), np.array(y[known], np.float64)


@np.errstate(over="ignore")
def _perfect(y: np.ndarray) -> float:
    return PERFECT * float(np.sum(y[np.isfinite(y)] ** 2))
