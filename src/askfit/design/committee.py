"""Where to measure next: where the formulas that fit so far disagree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.expr.program import evaluate_with_jacobian
from askfit.fit.fitting import search
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.solve.covariance import Covariance

EFFORT, EFFORT_IN_SEVERAL = 0.4, 0.2
ROWS = 2000  # that say how unsure a member is
MEMBERS = 16
TEMPERATURE = 2.0  # description length is too sure of itself on a few points
NODES = 241  # candidate x; an odd number, so that the middle is one
MIN_SHOWN = 0.02  # of the best member's weight; lighter ones are not drawn or spoken of
MAX_GAP = 0.25  # of the half circle; lying farther from every point gains a node no more

Curve = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # X to y and its slopes


class Suggestions(NamedTuple):
    """Points to measure, the most useful first, and the curves that they should tell apart."""

    X: np.ndarray  # (points, variables)
    reasons: list[str]  # one for each point
    grid: np.ndarray = np.empty((0, 1))  # (nodes, variables)
    curves: np.ndarray = np.empty((0, 0))  # (formulas, nodes)
    errors: str = "equal"  # the kind of noise that was assumed
    outliers: Dataset | None = None  # the rows that were set aside


def min_points(variables: int) -> int:
    """With fewer, every formula fits, and the space is filled instead."""
    return 4 if variables == 1 else 3 * variables + 2


def fill_space(box: Box, taken: np.ndarray, count: int) -> Suggestions:
    """Each point as far as can be from all before it."""
    reasons = ["there are too few points to compare formulas, so this covers the range"] * count
    if not len(taken) and len(box.ranges) == 1 and not box.ranges[0].settings:
        return Suggestions(box.nodes(count), reasons)
    nodes = box.nodes(max(NODES, 4 * count + 1))
    for _ in range(count):
        taken = np.vstack([taken, nodes[box.gaps(nodes, taken).argmax()]])
    return Suggestions(taken[-count:], reasons)


@np.errstate(all="ignore")
def query_by_committee(
    data: Dataset, box: Box, taken: np.ndarray, count: int, options: Options
) -> Suggestions:
    """`count` points within `box`. `taken`: (rows, variables) is all that was tried, with y or not.

    The committee is the best few forms of a short search. A point is worth more where they
    disagree, where it would sharpen their constants, and far from those taken.
    """
    if data.distinct < min_points(data.variables):
        return fill_space(box, taken, count)
    effort = EFFORT if data.variables == 1 else EFFORT_IN_SEVERAL
    ranked, _, data, kept, *_ = search(data, replace(options, effort=effort))
    members, few = ranked[:MEMBERS], data[kept].thinned(ROWS)
    nodes = box.nodes(max(NODES, 4 * count + 1))
    beliefs = [_Belief(member.at, member.n_free, few, nodes) for member in members]
    weights = np.exp((members[0].nats - np.array([m.nats for m in members])) / TEMPERATURE)
    advice = _choose(beliefs, weights / weights.sum(), few, box, nodes, taken, count)
    return advice._replace(outliers=data[~kept])


@np.errstate(all="ignore")
def tell_apart(models: Sequence[Model], box: Box, count: int) -> Suggestions:
    """Points where these fits differ most, beside the noise and what refitting could make up."""
    nodes, data = box.nodes(max(NODES, 4 * count + 1)), models[0].data
    beliefs = [
        _Belief(
            partial(evaluate_with_jacobian, m.template, constants=m.values),
            len(m.data) - m.dof,
            m.data,
            nodes,
        )
        for m in models
    ]
    curves, weights = np.array([b.curve for b in beliefs]), np.full(len(models), 1 / len(models))
    chosen, shares, apart = [], box.shares(nodes), np.ones(len(nodes))
    noise = np.min([belief.error for belief in beliefs], axis=0)  # a wrong formula overstates it
    for _ in range(count):
        errors = noise * np.array([np.exp(belief.gain()) for belief in beliefs]) ** 0.5
        worth = np.expm1(2 * _disagreement(curves, weights, errors, 10 * data.noise.y_spread))
        chosen.append(best := int((worth * apart).argmax()))
        apart *= 0.1 + 0.9 * (2 * count * np.linalg.norm(shares - shares[best], axis=1)).clip(0, 1)
        for belief in beliefs:
            belief.expect(best)
    reasons = [f"the formulas differ here, {_spread(curves[:, node])}" for node in chosen]
    return Suggestions(nodes[chosen], reasons, nodes, curves, data.noise.kind)


def _choose(
    beliefs: list["_Belief"],
    weights: np.ndarray,
    data: Dataset,
    box: Box,
    nodes: np.ndarray,
    taken: np.ndarray,
    count: int,
) -> Suggestions:
    curves, errors = np.array([b.curve for b in beliefs]), np.array([b.error for b in beliefs])
    disagreement = _disagreement(curves, weights, errors, data.noise.y_spread)
    reasons, shares = [], box.shares(nodes)
    apart = np.ones(len(nodes))  # angles crowd at the ends, so a batch keeps plain distance too
    for _ in range(count):
        worth = disagreement + weights @ np.array([belief.gain() for belief in beliefs]) + 1e-9
        best = int((worth * box.gaps(nodes, taken).clip(1e-6, MAX_GAP) * apart).argmax())
        apart *= (2 * count * np.linalg.norm(shares - shares[best], axis=1)).clip(0, 1) ** 2
        apart = apart if apart.any() else apart + 1  # every setting has had its turn
        taken = np.vstack([taken, nodes[best]])
        reasons.append(_reason(curves[:, best], weights, errors[0, best]))
        for belief in beliefs:
            belief.expect(best)
    shown = curves[weights > MIN_SHOWN * weights[0]]
    return Suggestions(taken[-count:], reasons, nodes, shown, data.noise.kind)


def _reason(predicted: np.ndarray, weights: np.ndarray, error: float) -> str:
    known = np.isfinite(predicted)
    if not known.any():
        return "the formulas that fit so far have no value here"
    shares = weights[known] + 1e-300
    low, high = np.quantile(predicted[known], [0.1, 0.9], weights=shares, method="inverted_cdf")
    if high - low <= (close := 2 * error + 1e-9 * abs(high)):
        if np.ptp(predicted[weights > MIN_SHOWN * weights[0]]) <= close:
            return "the formulas that fit agree here, so a point tests them and sharpens them"
        return "a less likely formula also fits, and differs from the others here"
    return f"the likeliest formulas disagree here, {_spread(np.array([low, high]))}"


def _spread(values: np.ndarray) -> str:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    digits = 3 + int(math.log10(max(abs(high) / (high - low), 1))) if high > low else 6
    return f"from {low:.{digits}g} to {high:.{digits}g}"


def _disagreement(
    curves: np.ndarray, weights: np.ndarray, error: np.ndarray, y_spread: float
) -> np.ndarray:
    """Nats, roughly, that a point would tell about which member is right.

    A difference counts up to y's spread only, or poles would attract every query.
    """
    apart = np.fmin(np.abs(curves[:, None] - curves), y_spread)
    nats = np.log1p((apart / np.hypot(error[:, None], error)) ** 2) / 2
    return np.einsum("i,j,ijn->n", weights, weights, np.nan_to_num(nats))


class _Belief:
    """One member's curve, and how unsure of it its constants leave it."""

    def __init__(self, at: Curve, n_free: int, data: Dataset, nodes: np.ndarray) -> None:
        noise, (y, slopes), (fitted, measured) = data.noise, at(nodes), at(data.X)
        variance = noise.variance(float(np.sum(((fitted - data.y) * noise.weights) ** 2)), n_free)
        self.curve = np.where(np.isfinite(y), y, np.nan)
        self.error = noise.scatter(variance).at(np.nan_to_num(self.curve), nodes)
        self._most = (noise.y_spread / self.error) ** 2
        covariance = Covariance.of(measured.T * noise.weights / math.sqrt(variance))
        # A row's squared length is the curve's variance at that node, over the noise's.
        self._doubt = (slopes / self.error[:, None]).clip(-1e100, 1e100) @ covariance.factor

    def gain(self) -> np.ndarray:
        """(nodes,) the nats that a measurement would teach about the constants."""
        return np.log1p(np.minimum((self._doubt**2).sum(axis=1), self._most)) / 2

    def expect(self, node: int) -> None:
        """Lessen the doubt as a measurement at this node will."""
        row = self._doubt[node]
        if (size := row @ row) > 0:
            self._doubt -= np.outer(self._doubt @ row, row) * (1 - (1 + size) ** -0.5) / size
