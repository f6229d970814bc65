"""A network that reads one variable's points as a curve, resampled on a fixed grid."""

from typing import cast

import torch
from torch import Tensor, nn

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import Reader
from askfit.nets.settings import CurveNetwork

STENCIL = 4  # the points that each local cubic passes through
FEATURES = 7


def curve_features(points: Tensor, grid: Tensor) -> Tensor:
    """(sets, points, 2) to (sets, grid, FEATURES), whatever the order of the points.

    At each node: the value by a line and by a cubic through the nearest points, that cubic's three
    derivatives, the value on the set's own scale, and the distance to the nearest point.
    """
    x, order = points[..., 0].double().sort(dim=1)
    y = points[..., 1].double().gather(1, order)
    at = grid.double().expand(len(x), -1).clamp(x[:, :1], x[:, -1:])
    right = torch.searchsorted(x, at).clamp(1, x.shape[1] - 1)
    first = (right - STENCIL // 2).clamp(0, x.shape[1] - STENCIL)

    differences = [y]  # Newton's divided differences; repeated x give 0
    for span in range(1, STENCIL):
        slope = differences[-1].diff(dim=1) / (x[:, span:] - x[:, :-span])
        differences.append(slope.nan_to_num(0, 0, 0))
    d0, d1, d2, d3 = (column.gather(1, first) for column in differences)
    a, b, c = (at - x.gather(1, first + place) for place in range(3))
    cubic = d0 + a * (d1 + b * (d2 + c * d3))
    slope, bend = d1 + d2 * (a + b) + d3 * (a * b + a * c + b * c), 2 * (d2 + d3 * (a + b + c))

    below, above = grid - x.gather(1, right - 1), x.gather(1, right) - grid
    line = y.gather(1, right - 1) + differences[1].gather(1, right - 1) * (at - grid + below)
    scaled = (line - y.mean(dim=1, keepdim=True)) / (y.std(dim=1, keepdim=True) + 1e-9)
    sizes = torch.stack([line, cubic, slope, bend, 6 * d3], dim=-1).float().asinh() / 2
    rest = torch.stack([scaled, 4 * torch.minimum(below, above).abs()], dim=-1).float()
    return torch.cat([sizes, rest], dim=-1)


class CurveEncoder(nn.Module):
    """A residual MLP on `curve_features`."""

    def __init__(self, shape: CurveNetwork) -> None:
        super().__init__()
        self.shape, hidden = shape, shape.hidden
        self.lift = nn.Linear(shape.grid * FEATURES, hidden)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(hidden),
                nn.Linear(hidden, hidden),
                nn.GELU(),
                nn.Linear(hidden, hidden),
            )
            for _ in range(shape.encoder_blocks)
        )
        self.summary = nn.Sequential(
            nn.LayerNorm(hidden), nn.Linear(hidden, shape.blocks * shape.width)
        )
        nn.init.normal_(cast(nn.Linear, self.summary[1]).weight, std=0.02 / hidden**0.5)

    def forward(self, points: Tensor) -> Tensor:
        """(1, sets, points, 2) to a vector for each decoder block: (1, sets, blocks, width)."""
        limit = self.shape.x_limit
        grid = torch.linspace(-limit, limit, self.shape.grid, device=points.device)
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            x = self.lift(curve_features(points[0], grid).flatten(1))
        for layer in self.layers:
            x = x + layer(x)
        return self.summary(x).unflatten(-1, (self.shape.blocks, -1))[None]


class CurveNet(EquationNet):
    """A single network only: it cannot be stacked into a population."""

    kind, shape_type = "curve", CurveNetwork

    def _make_encoder(self) -> nn.Module:
        return CurveEncoder(cast(CurveNetwork, self.shape))

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        return x

    def _reader(self, block: int, summary: Tensor) -> Reader:
        return lambda x: summary[..., block, :]
