"""Where to measure next: where the formulas that fit so far disagree."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import Options, search
from askfit.engine.forms.trees import to_tree
from askfit.engine.search.scoring import Candidate
from askfit.engine.suggest.box import Box
from askfit.expr.program import with_slopes
from askfit.solve.covariance import Covariance

FEWEST_POINTS = 4  # with fewer, every formula fits, and the space is filled instead
EFFORT = 0.4
MEMBERS = 16
TEMPERATURE = 2.0  # description length is too sure of itself on a few points
NODES = 241  # candidate x; an odd number, so that the middle is one
LEAST_SHOWN = 0.02  # of the best member's weight; lighter ones are not drawn or spoken of
MOST_GAP = 0.25  # of the half circle; lying farther from every point gains a node no more


class Advice(NamedTuple):
    """Points to measure, the most useful first, and the curves that they should tell apart."""

    X: np.ndarray  # (points, variables)
    reasons: list[str]  # one for each point
    grid: np.ndarray = np.empty((0, 1))  # (nodes, variables)
    curves: np.ndarray = np.empty((0, 0))  # (formulas, nodes)
    errors: str = "equal"  # the kind of noise that was assumed
    wild: Dataset | None = None  # the rows that were set aside


def _fill_space(box: Box, taken: np.ndarray, count: int) -> Advice:
    reasons = ["there are too few points to compare formulas, so this covers the range"] * count
    if not len(taken):
        return Advice(box.nodes(count), reasons)
    nodes = box.nodes(max(NODES, 4 * count + 1))
    for _ in range(count):
        taken = np.vstack([taken, nodes[box.gaps(nodes, taken).argmax()]])
    return Advice(taken[-count:], reasons)


@np.errstate(all="ignore")
def ask_committee(
    data: Dataset, box: Box, taken: np.ndarray, count: int, options: Options
) -> Advice:
    """`count` points within `box`. `taken`: (rows, variables) is all that was tried, with y or not.

    The committee is the best few forms of a short search. A point is worth more where they
    disagree, where it would sharpen their constants, and far from those taken.
    """
    if data.distinct < FEWEST_POINTS:
        return _fill_space(box, taken, count)
    ranked, errors_kind, data, kept, *_ = search(data, replace(options, effort=EFFORT))
    members = ranked[:MEMBERS]
    nodes = box.nodes(max(NODES, 4 * count + 1))
    beliefs = [_Belief(member, nodes) for member in members]
    weights = np.exp((members[0].nats - np.array([m.nats for m in members])) / TEMPERATURE)
    weights /= weights.sum()
    curves, errors = np.array([b.curve for b in beliefs]), np.array([b.error for b in beliefs])
    disagreement = _disagreement(curves, weights, errors, data.noise.y_spread)
    reasons, shares = [], box.shares(nodes)
    apart = np.ones(len(nodes))  # angles crowd at the ends, so a batch keeps plain distance too
    for _ in range(count):
        worth = disagreement + weights @ np.array([belief.gain() for belief in beliefs]) + 1e-9
        best = int((worth * box.gaps(nodes, taken).clip(1e-6, MOST_GAP) * apart).argmax())
        apart *= (2 * count * np.linalg.norm(shares - shares[best], axis=1)).clip(0, 1) ** 2
        taken = np.vstack([taken, nodes[best]])
        reasons.append(_reason(curves[:, best], weights, errors[0, best]))
        for belief in beliefs:
            belief.expect(best)
    shown = curves[weights > LEAST_SHOWN * weights[0]]
    return Advice(taken[-count:], reasons, nodes, shown, errors_kind, data[~kept])


def _reason(predicted: np.ndarray, weights: np.ndarray, error: float) -> str:
    known = np.isfinite(predicted)
    if not known.any():
        return "the formulas that fit so far have no value here"
    shares = weights[known] + 1e-300
    low, high = np.quantile(predicted[known], [0.1, 0.9], weights=shares, method="inverted_cdf")
    if high - low <= (close := 2 * error + 1e-9 * abs(high)):
        if np.ptp(predicted[weights > LEAST_SHOWN * weights[0]]) <= close:
            return "the formulas that fit agree here, so a point tests them and sharpens them"
        return "a less likely formula also fits, and differs from the others here"
    digits = 3 + int(math.log10(max(abs(high) / (high - low), 1)))
    return f"the likeliest formulas disagree here, from {low:.{digits}g} to {high:.{digits}g}"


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

    def __init__(self, member: Candidate, nodes: np.ndarray) -> None:
        noise, y_unit = member.data.noise, member.scaling.y_unit
        variance, (y, slopes) = noise.variance(member.rss, member.n_free), member.at(nodes)
        self.curve = np.where(np.isfinite(y), y, np.nan)
        self.error = y_unit * noise.error_at(
            np.nan_to_num(y / y_unit, posinf=0, neginf=0), variance
        )
        self._most = (y_unit / self.error) ** 2
        _, measured = with_slopes(to_tree(member.started_from), member.data.X, member.constants)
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
