"""Layers that run one network, or a whole population of them in one call.

Activations always start with an axis of members. A single network is one member and has ordinary
weights. A population's weights carry that axis too.

PointNet: one vector for a set of points, whatever their order.

A pre-norm transformer block, with a key-value cache for decoding.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.nets.settings import Network

ONE_DNN_ROWS = 256  # with fewer, a call for each member costs more than it saves


class Linear(nn.Linear):
    """(members, ..., inputs) to (members, ..., outputs)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 2:
            return super().forward(input)
        rows = input.flatten(1, -2)
        if rows.is_cpu and rows.shape[1] >= ONE_DNN_ROWS and torch.backends.mkldnn.is_available():
            output = torch.stack([self.of_member(*member) for member in enumerate(rows)])
        elif rows.is_cuda:
            output = torch.baddbmm(self.bias[:, None], rows, self.weight.mT)
        else:
            output = torch.bmm(rows, self.weight.mT).add_(self.bias[:, None])
        return output.unflatten(1, input.shape[1:-1])

    def of_member(self, member: int, input: Tensor, activation: str = "none") -> Tensor:
        """By oneDNN. `bmm` goes to MKL, which runs at half its speed on AMD processors."""
        weight, bias = self.weight[member], self.bias[member]
        return torch.ops.mkldnn._linear_pointwise(input, weight, bias, activation, [], "")


class LayerNorm(nn.LayerNorm):
    """Over the last axis of (members, ..., width)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 1:
            return super().forward(input)
        normal = functional.layer_norm(input, self.normalized_shape, eps=self.eps).flatten(1, -2)
        return torch.addcmul(self.bias[:, None], normal, self.weight[:, None]).view_as(input)


class Embedding(nn.Embedding):
    """Tokens (members or 1, ...) to vectors (members, ..., width)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 2:
            return super().forward(input)
        member = torch.arange(len(self.weight), device=input.device)
        offset = member.view(-1, *[1] * (input.dim() - 1)) * self.num_embeddings
        return functional.embedding(input + offset, self.weight.flatten(0, 1))


class BatchNorm(nn.BatchNorm1d):
    """Over the last axis. Single networks only."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view_as(input)


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers with ReLU between them. Single networks only, and no axis of members."""
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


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


Reader = Callable[[Tensor], Tensor]  # an extra layer between attention and the MLP


def attend_once(query: Tensor, memory: Tensor, heads: int) -> Tensor:
    """query: (..., width). memory: (..., slots, 2, width), keys then values.

    With one query a row, plain products beat a fused kernel's many tiny matrix products.
    """
    key, value = memory.unflatten(-1, (heads, -1)).unbind(-3)  # (..., slots, heads, size)
    scores = (query.unflatten(-1, (heads, -1)).unsqueeze(-3) * key).sum(-1)
    weights = (scores * key.shape[-1] ** -0.5).softmax(dim=-2)
    return (weights[..., None] * value).sum(-3).flatten(-2)


def make_norm(shape: Network) -> nn.Module:
    """LayerNorm over the width, unless the shape turns it off."""
    return LayerNorm(shape.width) if shape.layer_norm else nn.Identity()


class Block(nn.Module):
    """Self-attention, any reading of a summary, and an MLP, each added to its input."""

    def __init__(self, shape: Network) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attention_norm, self.mlp_norm = make_norm(shape), make_norm(shape)
        # Separate matrices, because evolution crosses and mutates one matrix at a time.
        self.query, self.key, self.value, self.output = (
            Linear(shape.width, shape.width) for _ in range(4)
        )
        self.mlp = nn.Sequential(
            Linear(shape.width, 4 * shape.width), nn.GELU(), Linear(4 * shape.width, shape.width)
        )
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor, visible: Tensor, read: Reader | None = None) -> Tensor:
        """x: (members, rows, length, width). visible: (members * rows, 1, length, length)."""
        normal = self.attention_norm(x)
        query, key, value = (
            project(normal).flatten(0, 1).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(
            query, key, value, visible, self.dropout.p if self.training else 0.0
        )
        return self._finish(x, attended.transpose(1, 2).reshape(x.shape), read)

    def step(self, x: Tensor, past: Tensor, read: Reader | None = None) -> tuple[Tensor, Tensor]:
        """One new token a row. x: (members, rows, width). past: (members, rows, seen, 2, width)."""
        normal = self.attention_norm(x)
        new = torch.stack([self.key(normal), self.value(normal)], dim=2)
        past = torch.cat([past, new[:, :, None]], dim=2)
        return self._finish(x, attend_once(self.query(normal), past, self.heads), read), past

    def _finish(self, x: Tensor, attended: Tensor, read: Reader | None) -> Tensor:
        x = x + self.dropout(self.output(attended))
        if read:
            x = x + self.dropout(read(x))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))
