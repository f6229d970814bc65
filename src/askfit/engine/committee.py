"""Where to measure next: where the formulas that fit so far disagree."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from askfit.engine.discovery import rank_forms
from askfit.engine.frame import Candidate
from askfit.engine.notation import to_tree
from askfit.engine.points import Points
from askfit.engine.proposer import Proposer
from askfit.engine.span import Span
from askfit.expr.program import Functions

FEWEST_POINTS = 4  # with fewer, every formula fits, and the space is filled instead
MEMBERS = 16
TEMPERATURE = 2.0  # description length is too sure of itself on a few points
NODES = 241
SHOWN = 0.02  # of the best member's weight; lighter ones are neither drawn nor spoken of
MOST_GAP = 0.25  # of the half circle; lying farther from every point gains a node no more


class Suggestion(NamedTuple):
    x: float
    reason: str


@dataclass(frozen=True)
class Advice:
    suggestions: list[Suggestion]
    grid: np.ndarray = field(default_factory=lambda: np.empty(0))
    curves: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # (members, grid)


def fill_space(span: Span, taken: np.ndarray, count: int) -> Advice:
    reason = "there are too few points to compare formulas, so this covers the range"
    if not len(taken):
        return Advice([Suggestion(x, reason) for x in span.nodes(count).tolist()])
    nodes = span.nodes(max(NODES, 4 * count + 1))
    chosen: list[float] = []
    for _ in range(count):
        chosen.append(float(nodes[span.gaps(nodes, np.append(taken, chosen)).argmax()]))
    return Advice([Suggestion(x, reason) for x in chosen])


@np.errstate(all="ignore")
def ask_committee(
    points: Points,
    span: Span,
    taken: np.ndarray,
    count: int,
    proposer: Proposer,
    effort: float,
    seed: int,
) -> Advice:
    """`taken` is every x tried, including any that gave no y."""
    if points.distinct < FEWEST_POINTS:
        return fill_space(span, taken, count)
    members = rank_forms(points, proposer, effort, seed)[:MEMBERS]
    nodes = span.nodes(max(NODES, 4 * count + 1))
    beliefs = [_Belief(member, nodes) for member in members]
    weights = np.exp((members[0].nats - np.array([m.nats for m in members])) / TEMPERATURE)
    weights /= weights.sum()
    curves = np.array([belief.curve for belief in beliefs])
    disagreement = _disagreement(curves, weights, np.array([b.noise for b in beliefs]), points)
    suggestions: list[Suggestion] = []
    apart = np.ones(len(nodes))  # angles crowd at the ends, so a batch keeps plain distance too
    for _ in range(count):
        sharpening = weights @ np.array([belief.gain() for belief in beliefs])
        gaps = span.gaps(nodes, np.append(taken, [s.x for s in suggestions]))
        best = int(
            ((disagreement + sharpening + 1e-9) * gaps.clip(1e-6, MOST_GAP) * apart).argmax()
        )
        apart *= (np.abs(nodes - nodes[best]) * 2 * count / (span.high - span.low)).clip(0, 1) ** 2
        reason = _reason(curves[:, best], weights, beliefs[0].noise)
        suggestions.append(Suggestion(float(nodes[best]), reason))
        for belief in beliefs:
            belief.expect(best)
    return Advice(suggestions, nodes, curves[weights > SHOWN * weights[0]])


def _reason(predicted: np.ndarray, weights: np.ndarray, noise: float) -> str:
    known = np.isfinite(predicted)
    if not known.any():
        return "the formulas that fit so far have no value here"
    shares = weights[known] + 1e-300
    low, high = np.quantile(predicted[known], [0.1, 0.9], weights=shares, method="inverted_cdf")
    if high - low <= (close := 2 * noise + 1e-9 * abs(high)):
        if np.ptp(predicted[weights > SHOWN * weights[0]]) <= close:
            return "the formulas that fit agree here, so a point tests them and sharpens them"
        return "a less likely formula also fits, and differs from the others here"
    digits = 3 + int(math.log10(max(abs(high) / (high - low), 1)))
    return f"the likeliest formulas disagree here, from {low:.{digits}g} to {high:.{digits}g}"


def _disagreement(
    curves: np.ndarray, weights: np.ndarray, noise: np.ndarray, points: Points
) -> np.ndarray:
    """Nats, roughly, that a point would tell about which member is right.

    A difference counts up to y's spread only, or poles would attract every query.
    """
    apart = np.fmin(np.abs(curves[:, None] - curves), points.y_unit)
    nats = np.log1p((apart / np.hypot(noise[:, None], noise)[..., None]) ** 2) / 2
    return np.einsum("i,j,ijn->n", weights, weights, np.nan_to_num(nats))


class _Belief:
    """One member's curve, and how unsure of it its constants leave it."""

    def __init__(self, member: Candidate, nodes: np.ndarray) -> None:
        frame, points = member.frame, member.frame.points
        x = np.concatenate([(nodes - frame.origin) / frame.x_unit, points.x])[:, None]
        function = Functions.of([to_tree(member.shape)], member.constants[None])
        y, _, slopes = function.with_derivatives(x, by_x=False)
        typical = np.median(points.weights)
        scatter = math.sqrt(points.variance(member.error, member.free)) / typical
        self.curve = np.where(np.isfinite(y[0]), y[0], np.nan)[: len(nodes)] * frame.y_unit
        self.noise, self._most = scatter * frame.y_unit, 1 / scatter**2
        slopes = np.nan_to_num(slopes[0], posinf=0, neginf=0).clip(-1e100, 1e100)
        measured = slopes[len(nodes) :] * (points.weights / typical)[:, None]
        # A row's squared length is the curve's variance at that node, over the noise's.
        singular, directions = np.linalg.svd(measured, full_matrices=False)[1:]
        known = singular > 1e-10 * singular[0]
        self._doubt = slopes[: len(nodes)] @ directions[known].T / singular[known]

    def gain(self) -> np.ndarray:
        return np.log1p(np.minimum((self._doubt**2).sum(axis=1), self._most)) / 2

    def expect(self, node: int) -> None:
        """Lessen the doubt as a measurement at this node will."""
        row = self._doubt[node]
        if (size := row @ row) > 0:
            self._doubt -= np.outer(self._doubt @ row, row) * (1 - (1 + size) ** -0.5) / size
