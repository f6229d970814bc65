"""The layers that the networks are built from, including PointNet and a transformer block.

SRNE evolves a population of networks, so these layers can run one network or a whole population in
a single call. Activations therefore always start with an axis of members. A single network counts
as one member and has ordinary weights. A population's weights have that leading axis too.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.nets.settings import Network

MIN_ONEDNN_ROWS = 256  # With fewer rows, one oneDNN call per member costs more than it saves.
MIN_ONEDNN_PRODUCTS = 2_000_000  # A single network needs this many multiplications to gain.
Y_CLIP = 5000.0  # Networks see y clipped to plus or minus this.
INIT_STD = 0.02  # This is the standard deviation of a transformer's initial weights, as in GPT-2.

# A block may apply this sublayer between self-attention and its MLP, to read the encoder's output.
CrossAttention = Callable[[Tensor], Tensor]


def suits_onednn(input: Tensor) -> bool:
    """Return whether `onednn_linear` can take this input."""
    return input.is_cpu and input.dtype == torch.float32 and torch.backends.mkldnn.is_available()


def onednn_linear(input: Tensor, weight: Tensor, bias: Tensor | None, then: str = "none") -> Tensor:
    """Compute a linear layer on the CPU, and `then` an activation such as "relu".

    It has no gradient. torch's own products call MKL, which is half as fast as oneDNN on AMD
    processors.
    """
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, then, [], "")


class _OneDnnLinear(torch.autograd.Function):
    """This is `onednn_linear` with its gradients, for an input of shape (rows, inputs)."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(input, weight)
        return onednn_linear(input, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        input, weight = ctx.saved_tensors
        by_input = onednn_linear(gradient, weight.T, None) if ctx.needs_input_grad[0] else None
        # oneDNN copies its first argument if that is transposed, so the narrower one goes first.
        if input.shape[1] < gradient.shape[1]:
            by_weight = onednn_linear(input.T, gradient.T, None).T
        else:
            by_weight = onednn_linear(gradient.T, input.T, None)
        return by_input, by_weight, gradient.sum(dim=0)


class Linear(nn.Linear):
    """This linear layer may have separate weights for each member of a population."""

    def forward(self, input: Tensor) -> Tensor:
        """Map (members, ..., inputs) to (members, ..., outputs)."""
        if self.weight.dim() == 2:
            if suits_onednn(input) and input.numel() * self.out_features >= MIN_ONEDNN_PRODUCTS:
                output = _OneDnnLinear.apply(input.flatten(0, -2), self.weight, self.bias)
                return output.unflatten(0, input.shape[:-1])
            return super().forward(input)
        rows = input.flatten(1, -2)
        if suits_onednn(rows) and rows.shape[1] >= MIN_ONEDNN_ROWS:
            output = torch.stack([self.forward_member(i, x) for i, x in enumerate(rows)])
        elif rows.is_cuda:
            output = torch.baddbmm(self.bias[:, None], rows, self.weight.mT)
        else:
            output = torch.bmm(rows, self.weight.mT).add_(self.bias[:, None])
        return output.unflatten(1, input.shape[1:-1])

    def forward_member(self, member: int, input: Tensor, activation: str = "none") -> Tensor:
        """Apply one member's weights to (..., inputs) on the CPU, with an optional activation."""
        return onednn_linear(input, self.weight[member], self.bias[member], activation)


class LayerNorm(nn.LayerNorm):
    """This layer normalisation may have a separate gain and bias for each member."""

    def forward(self, input: Tensor) -> Tensor:
        """Normalise the last axis of (members, ..., width)."""
        if self.weight.dim() == 1:
            return super().forward(input)
        rows = functional.layer_norm(input, self.normalized_shape, eps=self.eps).flatten(1, -2)
        return torch.addcmul(self.bias[:, None], rows, self.weight[:, None]).view_as(input)


class Embedding(nn.Embedding):
    """This embedding may have a separate table for each member."""

    def forward(self, input: Tensor) -> Tensor:
        """Map tokens of shape (members or 1, ...) to vectors of shape (members, ..., width)."""
        if self.weight.dim() == 2:
            return super().forward(input)
        # The members' tables are concatenated, and each member's tokens are offset into its own.
        member = torch.arange(len(self.weight), device=input.device)
        offset = member.view(-1, *[1] * (input.dim() - 1)) * self.num_embeddings
        return functional.embedding(input + offset, self.weight.flatten(0, 1))


class BatchNorm(nn.BatchNorm1d):
    """This batch normalisation takes its features on the last axis. A population cannot use it."""

    def forward(self, input: Tensor) -> Tensor:
        """Normalise each feature of (..., features) over all the other axes."""
        return super().forward(input.flatten(0, -2)).view_as(input)


def mlp(*sizes: int) -> nn.Sequential:
    """Return a multilayer perceptron with these layer sizes, and ReLU between the layers.

    It serves a single network, so its input needs no axis of members.
    """
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(sizes):
        layers += [Linear(n_in, n_out), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def as_points(x: np.ndarray, y: np.ndarray) -> Tensor:
    """Join x (sets, points, variables) and y (sets, points) into an encoder's float32 input.

    The result has shape (sets, points, variables + 1). A point whose y is not finite is replaced by
    a copy of another point of its set, which does not change PointNet's maximum over the points.
    """
    is_finite = np.isfinite(y)
    points = np.concatenate([x, y.clip(-Y_CLIP, Y_CLIP)[..., None]], axis=-1, dtype=np.float32)
    filler = np.nan_to_num(points[np.arange(len(y)), is_finite.argmax(axis=1)])
    return torch.from_numpy(np.where(is_finite[..., None], points, filler[:, None]))


class PointNet(nn.Module):
    """PointNet (Qi et al., 2017) encodes a set of points as one vector, whatever their order.

    It applies an MLP to each point, takes the maximum over the points, and applies a second MLP.
    """

    def __init__(self, inputs: int, width: int, batch_norm: bool) -> None:
        super().__init__()

        def norm(size: int) -> nn.Module:
            return BatchNorm(size) if batch_norm else nn.Identity()

        def layer(n_in: int, n_out: int) -> list[nn.Module]:
            return [Linear(n_in, n_out), norm(n_out), nn.ReLU(inplace=True)]

        self.lift = nn.Sequential(norm(inputs), *layer(inputs, width))
        # The last ReLU comes after the maximum, which gives the same result for less work.
        self.per_point = nn.Sequential(*layer(width, 2 * width), *layer(2 * width, 4 * width)[:-1])
        self.per_set = nn.Sequential(
            nn.ReLU(), *layer(4 * width, 2 * width), *layer(2 * width, width)
        )

    def forward(self, points: Tensor) -> Tensor:
        """Map (members, sets, points, inputs) to (members, sets, width)."""
        if suits_onednn(points) and len(points) > 1:
            return self.per_set(self._pool_each_member(points))
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            lifted = self.lift(points)
        features = self.per_point(lifted)
        # `max` has the cheaper backward pass, and `amax` the cheaper forward pass.
        return self.per_set(features.max(dim=-2).values if self.training else features.amax(dim=-2))

    def _pool_each_member(self, points: Tensor) -> Tensor:
        """Compute the maximum over the points member by member, to stay in the CPU's cache.

        A population has no batch normalisation, so only linear layers and ReLUs are applied.
        """
        layers = [layer for layer in [*self.lift, *self.per_point] if isinstance(layer, Linear)]
        pooled = []
        for member, features in enumerate(points):
            for layer in layers:
                features = layer.forward_member(member, features, "relu")
            pooled.append(features.amax(dim=-2))
        return torch.stack(pooled)


def attend_single_query(query: Tensor, memory: Tensor, heads: int) -> Tensor:
    """Return multi-head attention for one query per row, with shape (..., width).

    `query` has shape (..., width). `memory` has shape (..., slots, 2, width), and holds each slot's
    key and value. Elementwise products are faster here than a fused kernel's many tiny matrices.
    """
    key, value = memory.unflatten(-1, (heads, -1)).unbind(-3)  # (..., slots, heads, size)
    scores = (query.unflatten(-1, (heads, -1)).unsqueeze(-3) * key).sum(-1)
    weights = (scores * key.shape[-1] ** -0.5).softmax(dim=-2)
    return (weights[..., None] * value).sum(-3).flatten(-2)


def make_norm(shape: Network) -> nn.Module:
    """Return a layer normalisation, or the identity if `shape.layer_norm` is off."""
    return LayerNorm(shape.width) if shape.layer_norm else nn.Identity()


class Block(nn.Module):
    """This is a pre-norm transformer block.

    It applies self-attention, an optional cross-attention and an MLP, each with a residual
    connection. `forward` processes whole sequences, and `step` one token with a key-value cache.
    """

    def __init__(self, shape: Network) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attention_norm, self.mlp_norm = make_norm(shape), make_norm(shape)
        # These are separate matrices, because evolution crosses and mutates one matrix at a time.
        self.query, self.key, self.value, self.output = (
            Linear(shape.width, shape.width) for _ in range(4)
        )
        self.mlp = nn.Sequential(
            Linear(shape.width, 4 * shape.width), nn.GELU(), Linear(4 * shape.width, shape.width)
        )
        self.dropout = nn.Dropout(shape.dropout)

    def forward(
        self, x: Tensor, mask: Tensor, cross_attention: CrossAttention | None = None
    ) -> Tensor:
        """Transform `x`, of shape (members, rows, length, width).

        `mask` has shape (members * rows, 1, length, length), and is True where the position in its
        third axis may attend to the position in its fourth.
        """
        normalised = self.attention_norm(x)
        query, key, value = (
            project(normalised).flatten(0, 1).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(
            query, key, value, mask, self.dropout.p if self.training else 0.0
        )
        return self._add_sublayers(x, attended.transpose(1, 2).reshape(x.shape), cross_attention)

    def step(
        self, x: Tensor, past: Tensor, cross_attention: CrossAttention | None = None
    ) -> tuple[Tensor, Tensor]:
        """Transform one new token per row, and return the result and the extended cache.

        `x` has shape (members, rows, width). The cache `past` holds the earlier tokens' keys and
        values, with shape (members, rows, tokens so far, 2, width).
        """
        normalised = self.attention_norm(x)
        new = torch.stack([self.key(normalised), self.value(normalised)], dim=2)
        past = torch.cat([past, new[:, :, None]], dim=2)
        attended = attend_single_query(self.query(normalised), past, self.heads)
        return self._add_sublayers(x, attended, cross_attention), past

    def _add_sublayers(self, x: Tensor, attended: Tensor, cross: CrossAttention | None) -> Tensor:
        """Add the projected self-attention, any cross-attention and the MLP to `x`, in turn."""
        x = x + self.dropout(self.output(attended))
        if cross:
            x = x + self.dropout(cross(x))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))
