"""A pre-norm transformer block, with a key-value cache for decoding."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.nets.layers import LayerNorm, Linear
from askfit.nets.settings import Network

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
