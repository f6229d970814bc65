"""Two query policies for one variable, which are askfit's alternatives to QUOSR's network.

`PolicyNet` starts from a good fixed design, the Chebyshev nodes, and shifts each node in view of
the responses so far. `PointerNet` scores a grid of candidate positions and measures at the best
one. The study's code in `askfit.studies.quosr.policy_training` trains the first by policy gradient,
and the second by imitating a Bayesian design.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import mlp
from askfit.nets.queries.oracle import Measure, Oracle, as_oracle

ANCHORS = 9  # `PolicyNet` estimates the curve at this many evenly spaced positions.
# Its inputs are the curve, its first and second differences, and the position of the next node.
POLICY_INPUTS = ANCHORS + (ANCHORS - 1) + (ANCHORS - 2) + ANCHORS

PLACES = 121  # `PointerNet` chooses among this many positions, evenly spaced from -1 to 1.
NEIGHBOURS = 3  # A position's features describe this many measured points on each side of it.
# There are four features per neighbour, two per gap between neighbours, and four others.
POSITION_FEATURES = 4 * 2 * NEIGHBOURS + 2 * (2 * NEIGHBOURS - 1) + 4
RESOLUTION = 0.01  # This is added before a logarithm or a division, to keep the features bounded.


class SavedPolicy(nn.Module):
    """This base class stores a policy together with the arguments of its constructor."""

    kind: ClassVar[str]  # names the architecture in a checkpoint
    shape: dict[str, Any]  # the constructor's arguments

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Write a checkpoint with the weights and the architecture, and record the `settings`."""
        save_tensors(
            path, "checkpoint", self.state_dict(), settings, network=self.kind, shape=self.shape
        )

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        """Return the policy that `save` wrote, in evaluation mode on `device`."""
        weights, header = load_tensors(path, "checkpoint", network=cls.kind)
        network = cls(**header["shape"])
        network.load_state_dict(weights)
        return network.to(device).eval()


class PolicyTrace(NamedTuple):
    """A trace records where a `PolicyNet` measured."""

    x: Tensor  # (sets, points, 1), in the order measured
    shifts: Tensor  # (sets, points) how far each node was moved, in node spacings, without jitter


class PolicyNet(SavedPolicy):
    """This policy shifts each Chebyshev node by up to one node spacing before it measures there.

    Like a fixed design, it knows the total number of points in advance. Its output layer starts at
    zero, so an untrained policy measures exactly at the nodes, from -x_limit to x_limit.
    """

    kind = "policy"

    def __init__(self, hidden: int, x_limit: float) -> None:
        super().__init__()
        self.shape, self.x_limit = {"hidden": hidden, "x_limit": x_limit}, x_limit
        # The policy gradient is so noisy that ReLUs would die, and the responses would be ignored.
        self.shift = nn.Sequential(
            nn.Linear(POLICY_INPUTS, hidden), nn.LayerNorm(hidden), nn.Tanh(), nn.Linear(hidden, 1)
        )
        for parameter in self.shift[-1].parameters():
            nn.init.zeros_(parameter)

    def inquire(self, oracle: Oracle, jitter: Tensor) -> PolicyTrace:
        """Query the oracle one point at a time, and return the points and their shifts.

        `jitter` has shape (sets, points), and is added to the shifts for exploration in training.
        Pass zeros otherwise.
        """
        sets, points = jitter.shape
        x, y, shifts = jitter.new_empty(sets, 0, 1), jitter.new_empty(sets, 0), []
        for step, node in enumerate(_farthest_first_order(points)):
            query, shift = self._query(x, y, node, points, jitter[:, step, None])
            x, y = torch.cat([x, query], dim=1), torch.cat([y, oracle(query)], dim=1)
            shifts.append(shift)
        return PolicyTrace(x, torch.cat(shifts, dim=1))

    @torch.no_grad()
    def design(
        self, measure: Measure, rows: int, points: int, limit: float, seed: int
    ) -> np.ndarray:
        """Run the policy on `rows` functions, and return its x, with shape (rows, points, 1).

        All designs share this signature. This one uses its own `x_limit`, and needs no seed.
        """
        return self.inquire(as_oracle(measure), torch.zeros(rows, points)).x.double().numpy()

    @torch.no_grad()
    def next_queries(self, x: np.ndarray, y: np.ndarray, count: int, points: int) -> np.ndarray:
        """Return the next `count` of `points` queries, (count, 1), given x (rows, 1) and y (rows,).

        Each is chosen from these measurements alone, since the others are still pending.
        """
        measured = torch.from_numpy(x).float()[None], torch.from_numpy(y).float()[None]
        nodes = _farthest_first_order(points)[len(y) : len(y) + count]
        queries = [self._query(*measured, node, points, torch.zeros(1, 1))[0] for node in nodes]
        return torch.cat(queries, dim=1)[0].double().numpy()

    def _query(
        self, x: Tensor, y: Tensor, node: int, points: int, jitter: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return where to measure for one node, (sets, 1, 1), and the node's shift, (sets, 1)."""
        # The nodes are evenly spaced in `position`. The sine below makes them Chebyshev nodes.
        position = jitter.new_full(jitter.shape, 2 * node / (points - 1) - 1)
        inputs = torch.cat([self._curve_features(x, y), _anchor_weights(position)[:, 0]], 1)
        shift = self.shift(inputs).tanh()
        moved = position + (shift + jitter) * 2 / (points - 1)
        # A policy gradient treats earlier actions as given, so none flows through the query.
        return self.x_limit * (moved.detach() * math.pi / 2).sin()[..., None], shift

    def _curve_features(self, x: Tensor, y: Tensor) -> Tensor:
        """Describe the responses so far, in a way that ignores their offset and scale.

        The standardised y is smoothed onto the anchors. Returns those values and the sizes of their
        first and second differences, with shape (sets, 3 * ANCHORS - 3).
        """
        is_finite = y.isfinite()
        count = is_finite.sum(dim=1, keepdim=True).clamp(min=1)
        y = torch.where(is_finite, y, 0).clamp(-1e12, 1e12)  # The squares must fit in float32.
        centred = (y - y.sum(dim=1, keepdim=True) / count) * is_finite
        standardised = centred / ((centred**2).sum(dim=1, keepdim=True) / count + 1e-12).sqrt()
        # The small uniform weight pulls an anchor with no point nearby toward the mean.
        weights = (_anchor_weights(x[..., 0] / self.x_limit) + 1e-3) * is_finite[..., None]
        curve = (weights * standardised[..., None]).sum(dim=1) / weights.sum(dim=1).clamp(min=1e-6)
        return torch.cat([curve, curve.diff().abs(), curve.diff(n=2).abs()], dim=1)


def _anchor_weights(position: Tensor) -> Tensor:
    """Map positions (...) in [-1, 1] to Gaussian kernel weights on the anchors (..., ANCHORS)."""
    distance = (position[..., None] - torch.linspace(-1, 1, ANCHORS)) * (ANCHORS - 1) / 2
    return (-(distance**2)).exp()


def _farthest_first_order(points: int) -> list[int]:
    """Order the nodes: both ends first, and then always the one farthest from those before it."""
    order = [0, points - 1]
    while len(order) < points:
        order.append(int(np.abs(np.arange(points)[:, None] - order).min(axis=1).argmax()))
    return order


class PointerNet(SavedPolicy):
    """This policy gives each candidate position a logit, and measures where it is highest.

    It sees x scaled to [-1, 1], and knows neither the number of points to come nor the units of y.
    By default, each position is scored from the measured points on either side of it. A `pooled`
    policy reads the points as QUOSR's network does: each alone, and then their weighted mean.
    """

    kind = "pointer"

    def __init__(self, hidden: int, pooled: bool = False) -> None:
        super().__init__()
        self.shape, self.pooled = {"hidden": hidden, "pooled": pooled}, pooled
        if pooled:
            wide = 4 * hidden  # It runs per point and not per position, so this costs no more.
            self.read, self.attention = mlp(2, wide, wide, wide), mlp(wide, wide, 1)
            self.score = mlp(wide, wide, wide, PLACES)
        else:
            self.read = mlp(POSITION_FEATURES, hidden, hidden)
            self.context = nn.Linear(2 * hidden, hidden)
            self.score = nn.Sequential(nn.ReLU(), mlp(hidden, hidden, 1))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Map measurements x and y, each (sets, points), to logits of shape (sets, PLACES)."""
        y = _normalise(y)
        if self.pooled:
            points = self.read(torch.stack([x, y], dim=-1))
            return self.score((self.attention(points).softmax(dim=1) * points).sum(dim=1))
        local = self.read(_position_features(x, y))
        overall = torch.cat([local.mean(dim=1), local.amax(dim=1)], dim=-1)
        return self.score(local + self.context(overall)[:, None])[..., 0]

    @torch.no_grad()
    def next_x(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each set's next x in [-1, 1], shape (sets,), given x and y of (sets, points).

        The first two queries go to the ends of the range.
        """
        if x.shape[1] < 2:
            return np.where((x < 0).any(axis=1), 1.0, -1.0)
        logits = self(torch.from_numpy(x).float(), torch.from_numpy(y))
        return np.linspace(-1, 1, PLACES)[logits.argmax(dim=1).numpy()]

    def design(
        self, measure: Measure, rows: int, points: int, limit: float, seed: int
    ) -> np.ndarray:
        """Run the policy on `rows` functions, and return its x, with shape (rows, points, 1).

        The points lie between -limit and limit. The policy is deterministic, and ignores `seed`.
        """
        x, y = np.empty((2, rows, 0))
        for _ in range(points):
            x = np.column_stack([x, self.next_x(x, y)])
            y = np.column_stack([y, measure(limit * x[:, -1:, None])])
        return limit * x[..., None]


def _normalise(y: Tensor) -> Tensor:
    """Shift and scale each set's y so that its median is 0 and its most extreme value is +1.

    A response that is not finite is replaced by the median.
    """
    y = torch.where(y.isfinite(), y, torch.nan)
    y = (y - y.nanmedian(dim=1, keepdim=True).values).nan_to_num()
    extreme = y.gather(1, y.abs().argmax(dim=1, keepdim=True))
    return (y / extreme).nan_to_num().float()


def _position_features(x: Tensor, y: Tensor) -> Tensor:
    """Describe the measurements around each position, in shape (sets, PLACES, POSITION_FEATURES).

    `y` must be normalised. The numeric factors only bring the features to sizes near 1.
    """
    x, order = x.sort(dim=1)
    positions, y = torch.linspace(-1, 1, PLACES).repeat(len(x), 1), y.gather(1, order)
    # Medians tell noise, which is rough everywhere, from a narrow feature of the curve.
    roughness = [(v.abs().quantile(0.5, dim=1) + RESOLUTION).log() / 2 + 1 for v in (y, y.diff())]
    whole_set = torch.stack([*roughness, torch.full((len(x),), 4 / x.shape[1])], dim=1)
    neighbour = torch.searchsorted(x, positions)[..., None] + torch.arange(-NEIGHBOURS, NEIGHBOURS)
    exists = (neighbour >= 0) & (neighbour < x.shape[1])
    neighbour = neighbour.clamp(0, x.shape[1] - 1)
    near_x, near_y = (v[:, None].take_along_dim(neighbour, dim=2) for v in (x, y))
    distance, rise = (near_x - positions[..., None]).abs(), near_y.diff()
    per_neighbour = [exists, distance, (distance + RESOLUTION).log() / 2 + 1, (8 * near_y).asinh()]
    per_gap = [3 * rise.abs(), (rise / (near_x.diff() + RESOLUTION)).asinh()]
    others = [positions[..., None], whole_set[:, None].expand(-1, PLACES, -1)]
    return torch.cat([*per_neighbour, *per_gap, *others], dim=-1)
