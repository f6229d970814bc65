"""An equation network for one variable, whose encoder sees the points as an interpolated curve.

The points are resampled on a fixed grid, together with estimates of their derivatives, and an MLP
encodes the result. This encoder is askfit's own alternative to PointNet, and is in neither paper.
"""

from typing import cast

import torch
from torch import Tensor, nn

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import INIT_STD, CrossAttention, Linear
from askfit.nets.settings import CurveNetwork

STENCIL = 4  # Each local cubic passes through this many neighbouring points.
FEATURES = 7  # `curve_features` returns this many numbers for each grid node.


def curve_features(points: Tensor, grid: Tensor) -> Tensor:
    """Map points (sets, points, 2), in any order, to features (sets, grid nodes, FEATURES).

    The first five features of a node are its linear and its cubic interpolant and the cubic's three
    derivatives, each compressed by asinh. The last two are the linear interpolant, standardised
    within the set, and the distance to the nearest point. Nothing is extrapolated: a node outside
    the data takes the curve at the nearest end.
    """
    x, order = points[..., 0].double().sort(dim=1)
    y = points[..., 1].double().gather(1, order)
    at = grid.double().expand(len(x), -1).clamp(x[:, :1], x[:, -1:])
    # For each node, find the point to its right and the first point of its stencil.
    right = torch.searchsorted(x, at).clamp(1, x.shape[1] - 1)
    first = (right - STENCIL // 2).clamp(0, x.shape[1] - STENCIL)

    differences = [y]  # These are Newton's divided differences. A repeated x gives 0.
    for span in range(1, STENCIL):
        quotient = differences[-1].diff(dim=1) / (x[:, span:] - x[:, :-span])
        differences.append(quotient.nan_to_num(0, 0, 0))
    d0, d1, d2, d3 = (column.gather(1, first) for column in differences)
    a, b, c = (at - x.gather(1, first + i) for i in range(3))
    cubic = d0 + a * (d1 + b * (d2 + c * d3))
    slope = d1 + d2 * (a + b) + d3 * (a * b + a * c + b * c)
    curvature = 2 * (d2 + d3 * (a + b + c))

    below, above = grid - x.gather(1, right - 1), x.gather(1, right) - grid
    line = y.gather(1, right - 1) + differences[1].gather(1, right - 1) * (at - grid + below)
    standardised = (line - y.mean(dim=1, keepdim=True)) / (y.std(dim=1, keepdim=True) + 1e-9)
    compressed = torch.stack([line, cubic, slope, curvature, 6 * d3], dim=-1).float().asinh() / 2
    rest = torch.stack([standardised, 4 * torch.minimum(below, above).abs()], dim=-1).float()
    return torch.cat([compressed, rest], dim=-1)


class CurveEncoder(nn.Module):
    """This encoder applies a residual MLP to the `curve_features` of the whole grid."""

    def __init__(self, shape: CurveNetwork) -> None:
        super().__init__()
        self.shape, hidden = shape, shape.hidden
        self.lift = Linear(shape.grid * FEATURES, hidden)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(hidden),
                Linear(hidden, hidden),
                nn.GELU(),
                Linear(hidden, hidden),
            )
            for _ in range(shape.encoder_blocks)
        )
        self.summary = nn.Sequential(
            nn.LayerNorm(hidden), Linear(hidden, shape.blocks * shape.width)
        )
        nn.init.normal_(cast(Linear, self.summary[1]).weight, std=INIT_STD / hidden**0.5)

    def forward(self, points: Tensor) -> Tensor:
        """Map (1, sets, points, 2) to one vector per decoder block: (1, sets, blocks, width)."""
        limit = self.shape.x_limit
        grid = torch.linspace(-limit, limit, self.shape.grid, device=points.device)
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            x = self.lift(curve_features(points[0], grid).flatten(1))
        for layer in self.layers:
            x = x + layer(x)
        return self.summary(x).unflatten(-1, (self.shape.blocks, -1))[None]


class CurveNet(EquationNet):
    """This network adds a separate vector from the `CurveEncoder` inside each decoder block.

    It cannot be stacked into a population.
    """

    kind, shape_type = "curve", CurveNetwork

    def _make_encoder(self) -> nn.Module:
        return CurveEncoder(cast(CurveNetwork, self.shape))

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        return x

    def _cross_attention(self, block: int, summary: Tensor) -> CrossAttention:
        return lambda x: summary[..., block, :]
