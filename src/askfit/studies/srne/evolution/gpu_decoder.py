"""A population's decoder on a GPU, which would otherwise wait for Python to launch its kernels.

It takes a decoding step in 10 launches a block. The norms' weights and biases are folded into the
linear layers that follow them, and the query, key and value come from one product.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.equations.transformer import Block
from askfit.nets.settings import Network


def suits_gpu(network: EquationNet) -> bool:
    """Whether `GpuDecoder` can stand in for a population of such networks."""
    return network.device.type == "cuda" and network.shape.layer_norm


class _Affine(NamedTuple):
    """The same linear layer of every block and every member."""

    weight: Tensor  # (blocks, members, outputs, inputs)
    bias: Tensor  # (blocks, members, 1, outputs)

    @classmethod
    def of(cls, layers: Sequence[Sequence[nn.Module]]) -> Self:
        """Stack each block's layers, and join the outputs of those that share a block."""
        joined = []
        for name in ("weight", "bias"):
            stacked = torch.stack([getattr(layer, name) for own in layers for layer in own], dim=1)
            joined.append(stacked.unflatten(1, (len(layers), -1)).flatten(2, 3).transpose(0, 1))
        return cls(joined[0], joined[1][:, :, None])

    def after(self, norms: Sequence[nn.Module]) -> Self:
        """Return the layer that also applies the weight and the bias of each block's norm."""
        scale, shift = (
            torch.stack([getattr(norm, name) for norm in norms])[:, :, None]
            for name in ("weight", "bias")
        )
        bias = self.bias + (shift.transpose(0, 1) @ self.weight.transpose(0, 1).mT).transpose(0, 1)
        return type(self)(self.weight.mul_(scale), bias)

    def __call__(self, block: int, x: Tensor, out: Tensor | None = None) -> Tensor:
        return torch.baddbmm(self.bias[block], x, self.weight[block].mT, out=out)


class GpuDecoder(NamedTuple):
    """A copy of a population's decoder that gives the same logits, to rounding."""

    shape: Network
    tokens: Tensor  # (members, vocabulary, width)
    positions: Tensor  # (members, context, width)
    layers: tuple[_Affine, ...]  # attention's input and output, the MLP's two layers, and the head

    @classmethod
    def of(cls, population: EquationNet) -> Self:
        blocks = cast(Sequence[Block], population.blocks)
        attention_in = _Affine.of([[block.query, block.key, block.value] for block in blocks])
        mlp_in = _Affine.of([[block.mlp[0]] for block in blocks])
        layers = (
            attention_in.after([block.attention_norm for block in blocks]),
            _Affine.of([[block.output] for block in blocks]),
            mlp_in.after([block.mlp_norm for block in blocks]),
            _Affine.of([[block.mlp[2]] for block in blocks]),
            _Affine.of([[population.head]]).after([population.norm]),
        )
        return cls(population.shape, population.tokens.weight, population.positions.weight, layers)

    def subset(self, index: Tensor) -> Self:
        """Return the decoder of the members that `index` lists."""
        layers = tuple(_Affine(weight[:, index], bias[:, index]) for weight, bias in self.layers)
        return type(self)(self.shape, self.tokens[index], self.positions[index], layers)

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Return the logits for what follows `tokens`, (members, rows), and the extended cache.

        The cache starts empty. It then holds one tensor with every block's queries, keys and
        values: (members, rows, tokens seen, blocks, 3 * width).
        """
        attention_in, attention_out, mlp_in, mlp_out, head = self.layers
        width, heads = self.shape.width, self.shape.heads
        slot = summary.new_empty(*tokens.shape, 1, self.shape.blocks, 3 * width)
        seen = torch.cat([*cache, slot], dim=2)
        x = self.tokens.gather(1, tokens[..., None].expand(-1, -1, width))
        x += self.positions[:, seen.shape[2] - 1, None]
        x += summary
        for block in range(self.shape.blocks):
            own = seen[:, :, :, block]
            attention_in(block, functional.layer_norm(x, [width]), out=own[:, :, -1])
            # Each of the three has the shape (members * rows, heads, tokens seen, head width).
            query, key, value = (
                own.flatten(0, 1).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            )
            attended = functional.scaled_dot_product_attention(query[:, :, -1:], key, value)
            x += attention_out(block, attended.reshape(x.shape))
            x += mlp_out(block, functional.gelu(mlp_in(block, functional.layer_norm(x, [width]))))
        return head(0, functional.layer_norm(x, [width])), [seen]
