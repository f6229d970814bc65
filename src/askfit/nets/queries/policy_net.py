"""The improved policy: start from Chebyshev nodes, and move each in view of the answers so far."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.queries.answers import Ask, Oracle, as_oracle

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
    def design(self, ask: Ask, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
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
