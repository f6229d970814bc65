"""The adaptive policy: it scores every place where it could ask, and points at the best."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import mlp
from askfit.nets.queries.answers import Ask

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

    def design(self, ask: Ask, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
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
