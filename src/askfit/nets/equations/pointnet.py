"""PointNet: one vector for a set of points, whatever their order."""

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.layers import BatchNorm, Linear

Y_CLIP = 5000.0


def as_points(x: np.ndarray, y: np.ndarray) -> Tensor:
    """A network's input: (sets, points, variables + 1).

    A point with no finite y is masked by repeating another point of its set, which the maximum
    over points cannot notice.
    """
    known = np.isfinite(y)
    points = np.concatenate([x, y.clip(-Y_CLIP, Y_CLIP)[..., None]], axis=-1, dtype=np.float32)
    stand_in = np.nan_to_num(points[np.arange(len(y)), known.argmax(axis=1)])
    return torch.from_numpy(np.where(known[..., None], points, stand_in[:, None]))


class PointNet(nn.Module):
    """An MLP on each point, the maximum over the points, and an MLP on that."""

    def __init__(self, inputs: int, width: int, batch_norm: bool) -> None:
        super().__init__()

        def norm(size: int) -> nn.Module:
            return BatchNorm(size) if batch_norm else nn.Identity()

        def layer(before: int, after: int) -> list[nn.Module]:
            return [Linear(before, after), norm(after), nn.ReLU(inplace=True)]

        self.lift = nn.Sequential(norm(inputs), *layer(inputs, width))
        # The last ReLU comes after the maximum: the result is the same, on a thirtieth of the data.
        self.per_point = nn.Sequential(*layer(width, 2 * width), *layer(2 * width, 4 * width)[:-1])
        self.per_set = nn.Sequential(
            nn.ReLU(), *layer(4 * width, 2 * width), *layer(2 * width, width)
        )

    def forward(self, points: Tensor) -> Tensor:
        """(members, sets, points, inputs) to (members, sets, width)."""
        if points.is_cpu and len(points) > 1 and torch.backends.mkldnn.is_available():
            return self.per_set(self._pool_each_member(points))
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            lifted = self.lift(points)
        features = self.per_point(lifted)
        # `max` has the cheaper backward pass, and `amax` the cheaper forward pass.
        return self.per_set(features.max(dim=-2).values if self.training else features.amax(dim=-2))

    def _pool_each_member(self, points: Tensor) -> Tensor:
        """One member's features fit in the CPU's cache. A population has no batch norm."""
        layers = [layer for layer in [*self.lift, *self.per_point] if isinstance(layer, Linear)]
        pooled = []
        for member, features in enumerate(points):
            for layer in layers:
                features = layer.of_member(member, features, "relu")
            pooled.append(features.amax(dim=-2))
        return torch.stack(pooled)
