"""The improved policy: start from Chebyshev nodes, and move each in view of the answers so far.

The adaptive policy: it scores every place where it could ask, and points at the best.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import mlp
from askfit.nets.queries.oracle import Measure, Oracle, as_oracle

ANCHORS = 9  # where the curve so far is read off


class Plan(NamedTuple):
    """Where the policy measured."""

    x: Tensor  # (sets, points, 1), in the order asked
    shifts: Tensor  # (sets, points): how far each node was moved, in node spacings, before jitter


class PolicyNet(nn.Module):
    """Like the fixed designs, it knows how many points it may spend. One variable only."""

    def __init__(self, hidden: int, x_limit: float) -> None:
        super().__init__()
        self.shape, self.x_limit = {"hidden": hidden, "x_limit": x_limit}, x_limit
        # Under so noisy a gradient ReLUs die, and the policy stops listening to the answers.
        self.shift = nn.Sequential(
            nn.Linear(4 * ANCHORS - 3, hidden),
            nn.LayerNorm(hidden),
            nn.Tanh(),
            nn.Linear(hidden, 1),
        )
        for parameter in self.shift[-1].parameters():
            nn.init.zeros_(parameter)

    def inquire(self, oracle: Oracle, jitter: Tensor) -> Plan:
        """`jitter`: (sets, points) is added to the shifts, to explore. Pass zeros otherwise."""
        sets, points = jitter.shape
        x, y, shifts = jitter.new_empty(sets, 0, 1), jitter.new_empty(sets, 0), []
        for step, node in enumerate(_spreading_order(points)):
            place = jitter.new_full((sets, 1), 2 * node / (points - 1) - 1)
            shift = self.shift(
                torch.cat([self._sketch(x, y), _near_anchors(place)[:, 0]], 1)
            ).tanh()
            moved = place + (shift + jitter[:, step, None]) * 2 / (points - 1)
            # To a policy gradient, earlier choices are fixed facts.
            asked = self.x_limit * (moved.detach() * math.pi / 2).sin()[..., None]
            x, y = torch.cat([x, asked], dim=1), torch.cat([y, oracle(asked)], dim=1)
            shifts.append(shift)
        return Plan(x, torch.cat(shifts, dim=1))

    @torch.no_grad()
    def design(self, ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        return self.inquire(as_oracle(ask), torch.zeros(rows, points)).x.double().numpy()

    def _sketch(self, x: Tensor, y: Tensor) -> Tensor:
        """The curve so far, whatever its offset and scale: heights, steepness and bending."""
        known = y.isfinite()
        count = known.sum(dim=1, keepdim=True).clamp(min=1)
        y = torch.where(known, y, 0).clamp(-1e12, 1e12)
        centred = (y - y.sum(dim=1, keepdim=True) / count) * known
        height = centred / ((centred**2).sum(dim=1, keepdim=True) / count + 1e-12).sqrt()
        weights = (_near_anchors(x[..., 0] / self.x_limit) + 1e-3) * known[..., None]
        curve = (weights * height[..., None]).sum(dim=1) / weights.sum(dim=1).clamp(min=1e-6)
        return torch.cat([curve, curve.diff().abs(), curve.diff(n=2).abs()], dim=1)

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        save_tensors(
            path, "checkpoint", self.state_dict(), settings, network="policy", shape=self.shape
        )

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, header = load_tensors(path, "checkpoint", network="policy")
        network = cls(**header["shape"])
        network.load_state_dict(weights)
        return network.to(device).eval()


def _near_anchors(position: Tensor) -> Tensor:
    """(...) within plus or minus 1, to its closeness to each anchor: (..., anchors)."""
    distance = (position[..., None] - torch.linspace(-1, 1, ANCHORS)) * (ANCHORS - 1) / 2
    return (-(distance**2)).exp()


def _spreading_order(points: int) -> list[int]:
    """Both ends first, and then always the node farthest from those already taken."""
    order = [0, points - 1]
    while len(order) < points:
        order.append(int(np.abs(np.arange(points)[:, None] - order).min(axis=1).argmax()))
    return order


PLACES = 121  # evenly spaced from -1 to 1, in which units it sees x
NEIGHBOURS = 3  # the measured points that a place sees on each side
VIEW = 4 * 2 * NEIGHBOURS + 2 * (2 * NEIGHBOURS - 1) + 4
NEAR = 0.01  # distances well under this are all alike


class PointerNet(nn.Module):
    """One variable only. It is told neither its budget nor y's units.

    A `pooled` one reads the points as QUOSR's network does: each alone, and then their weighted
    mean. Otherwise each place sees the measured points on either side of it.
    """

    def __init__(self, hidden: int, pooled: bool = False) -> None:
        super().__init__()
        self.shape, self.pooled = {"hidden": hidden, "pooled": pooled}, pooled
        if pooled:  # it runs once a point and not once a place, so it is wider for the same cost
            wide = 4 * hidden
            self.read, self.attention = mlp(2, wide, wide, wide), mlp(wide, wide, 1)
            self.score = mlp(wide, wide, wide, PLACES)
        else:
            self.read, self.context = mlp(VIEW, hidden, hidden), nn.Linear(2 * hidden, hidden)
            self.score = nn.Sequential(nn.ReLU(), mlp(hidden, hidden, 1))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """From x and y: (sets, points), to each place's logit: (sets, places)."""
        height = _heights(y)
        if self.pooled:
            points = self.read(torch.stack([x, height], dim=-1))
            return self.score((self.attention(points).softmax(dim=1) * points).sum(dim=1))
        places = self.read(_views(x, height))
        everywhere = torch.cat([places.mean(dim=1), places.amax(dim=1)], dim=-1)
        return self.score(places + self.context(everywhere)[:, None])[..., 0]

    @torch.no_grad()
    def next_x(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(sets, points) to (sets,). With under two points it asks at the ends."""
        if x.shape[1] < 2:
            return np.where((x < 0).any(axis=1), 1.0, -1.0)
        logits = self(torch.from_numpy(x).float(), torch.from_numpy(y))
        return np.linspace(-1, 1, PLACES)[logits.argmax(dim=1).numpy()]

    def design(self, ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        """The x that it measures: (rows, points, 1), one at a time."""
        x, y = np.empty((2, rows, 0))
        for _ in range(points):
            x = np.column_stack([x, self.next_x(x, y)])
            y = np.column_stack([y, ask(limit * x[:, -1:, None])])
        return limit * x[..., None]

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        save_tensors(
            path, "checkpoint", self.state_dict(), settings, network="pointer", shape=self.shape
        )

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, header = load_tensors(path, "checkpoint", network="pointer")
        network = cls(**header["shape"])
        network.load_state_dict(weights)
        return network.to(device).eval()


def _heights(y: Tensor) -> Tensor:
    """y less its median, with the farthest from it at 1. A point with no answer gets the median."""
    y = torch.where(y.isfinite(), y, torch.nan)
    y = (y - y.nanmedian(dim=1, keepdim=True).values).nan_to_num()
    farthest = y.gather(1, y.abs().argmax(dim=1, keepdim=True))
    return (y / farthest).nan_to_num().float()


def _views(x: Tensor, height: Tensor) -> Tensor:
    """(sets, places, VIEW): a place's neighbours, the rises between them, and the whole set."""
    x, order = x.sort(dim=1)
    places, height = torch.linspace(-1, 1, PLACES).repeat(len(x), 1), height.gather(1, order)
    # Noise alone is rough everywhere, and a feature in one place only.
    roughness = [
        (v.abs().quantile(0.5, dim=1) + NEAR).log() / 2 + 1 for v in (height, height.diff())
    ]
    overall = torch.stack([*roughness, torch.full((len(x),), 4 / x.shape[1])], dim=1)
    beside = torch.searchsorted(x, places)[..., None] + torch.arange(-NEIGHBOURS, NEIGHBOURS)
    present, beside = (beside >= 0) & (beside < x.shape[1]), beside.clamp(0, x.shape[1] - 1)
    x, height = (v[:, None].take_along_dim(beside, dim=2) for v in (x, height))
    distance, rise = (x - places[..., None]).abs(), height.diff()
    parts = [present, distance, (distance + NEAR).log() / 2 + 1, (8 * height).asinh()]
    parts += [3 * rise.abs(), (rise / (x.diff() + NEAR)).asinh(), places[..., None]]
    return torch.cat([*parts, overall[:, None].expand(-1, PLACES, -1)], dim=-1)
