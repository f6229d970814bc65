"""The networks of NeSymReS (Biggio et al., 2021) and Symformer (Vastl et al., 2022).

These are reimplementations of baselines from the two papers. Both encode the points with a Set
Transformer (Lee et al., 2019), whose output the GPT decoder reads by cross-attention. NeSymReS
generates a skeleton only, while Symformer also generates the values of the constants.
"""

from collections.abc import Callable
from typing import ClassVar, cast

import torch
from torch import Tensor, nn

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import INIT_STD, CrossAttention, Linear, attend_single_query, mlp
from askfit.nets.settings import Network, SetNetwork, SymformerNetwork
from askfit.nets.tokens import PREFIX, Vocabulary
from askfit.nets.training import Run

FLOAT16_BITS = 16


def half_precision_bits(numbers: Tensor) -> Tensor:
    """Encode each number as the bits of its float16 form, as NeSymReS does for its inputs.

    This maps (..., n) to (..., 16 * n). A bit is written as -1 or 1, and the sign bit comes first.
    """
    words = numbers.half().contiguous().view(torch.int16).int()
    shifts = torch.arange(FLOAT16_BITS - 1, -1, -1, device=numbers.device)
    return ((words[..., None] >> shifts) & 1).flatten(-2) * 2.0 - 1


class _AttentionBlock(nn.Module):
    """This is the Set Transformer's multihead attention block (MAB)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.linear = Linear(width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, items: Tensor) -> Tensor:
        """Let `queries` (sets or 1, queries, width) attend to `items` (sets, items, width)."""
        queries = queries.expand(len(items), -1, -1)
        x = self.first_norm(queries + self.attention(queries, items, items, need_weights=False)[0])
        return self.second_norm(x + self.linear(x).relu())


class SetEncoder(nn.Module):
    """This Set Transformer encodes a set of points as a few keys and values for the decoder.

    In each induced set attention block, learned inducing points attend to the data (`gather`),
    and the data attend to the result (`spread`). Learned `seeds` then pool the set by attention.
    """

    def __init__(
        self, shape: SetNetwork, features: Callable[[Tensor], Tensor], lift: nn.Module, width: int
    ) -> None:
        """`lift` maps each point's `features` to `width`, which may differ from the decoder's."""
        super().__init__()
        count = shape.induced_blocks
        self.features, self.lift, self.decoder_width = features, lift, shape.width
        self.inducing = nn.Parameter(torch.randn(count, 1, shape.inducing_points, width))
        self.gather = nn.ModuleList(_AttentionBlock(width, shape.heads) for _ in range(count))
        self.spread = nn.ModuleList(_AttentionBlock(width, shape.heads) for _ in range(count))
        self.seeds = nn.Parameter(torch.randn(1, shape.pooled, width))
        self.pool = _AttentionBlock(width, shape.heads)
        # This computes the keys and values of every decoder block once per set, not once per token.
        self.memory = Linear(width, shape.blocks * 2 * shape.width)

    def forward(self, points: Tensor) -> Tensor:
        """Map (1, sets, points, inputs) to (1, sets, pooled, decoder blocks, 2, width)."""
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            x = self.lift(self.features(points[0]))
        for inducing, gather, spread in zip(self.inducing, self.gather, self.spread, strict=True):
            x = spread(x, gather(inducing, x))
        memory = self.memory(self.pool(self.seeds, x))
        return memory.unflatten(-1, (-1, 2, self.decoder_width))[None]


class SetTransformerNet(EquationNet):
    """This is the network of NeSymReS. It cannot be stacked into a population."""

    kind = "set transformer"
    shape_type: ClassVar[type[Network]] = SetNetwork

    def __init__(self, shape: SetNetwork, vocabulary: Vocabulary, variables: int = 1) -> None:
        super().__init__(shape, vocabulary, variables)
        width = shape.width
        # `ask` and `hear` are the query and output projections of each block's cross-attention.
        # Checkpoints store their weights under these names.
        self.ask = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), Linear(width, width)) for _ in self.blocks
        )
        self.hear = nn.ModuleList(Linear(width, width) for _ in self.blocks)

    def _make_encoder(self) -> nn.Module:
        lift = Linear(FLOAT16_BITS * (self.variables + 1), self.shape.width)
        return SetEncoder(cast(SetNetwork, self.shape), half_precision_bits, lift, self.shape.width)

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        return x

    def _cross_attention(self, block: int, summary: Tensor) -> CrossAttention:
        memory, to_query, to_output = summary[..., block, :, :], self.ask[block], self.hear[block]
        return lambda x: to_output(attend_single_query(to_query(x), memory, self.shape.heads))


class SymformerNet(SetTransformerNet):
    """This is the network of Symformer, which reads and generates a real number with each token.

    A constant is written as a token for its exponent, with its mantissa as that number. For every
    other token the number is 0.
    """

    kind, shape_type = "symformer", SymformerNetwork

    def __init__(self, shape: SymformerNetwork, vocabulary: Vocabulary, variables: int = 1) -> None:
        super().__init__(shape, vocabulary, variables)
        self.read_mantissa = nn.Linear(1, shape.width, bias=False)
        self.write_mantissa = mlp(shape.width, shape.width, 1)
        nn.init.normal_(self.read_mantissa.weight, std=INIT_STD)

    def embed(self, tokens: Tensor, mantissas: Tensor) -> Tensor:
        """Map tokens (...) and their mantissas (...) to embeddings (..., width)."""
        with torch.autocast(tokens.device.type, enabled=False):  # bf16 would round the mantissas
            return self.tokens(tokens) + self.read_mantissa(mantissas[..., None])

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Map hidden states (..., width) to next-token logits (..., vocabulary) and mantissas."""
        logits = self.head(states)
        with torch.autocast(states.device.type, enabled=False):
            return logits, self.write_mantissa(states.float())[..., 0]

    def _make_encoder(self) -> nn.Module:
        shape = cast(SymformerNetwork, self.shape)
        lift = mlp(self.variables + 1, shape.encoder_width, shape.encoder_width)
        return SetEncoder(shape, torch.asinh, lift, shape.encoder_width)


def new_nesymres(shape: SetNetwork, run: Run) -> SetTransformerNet:
    """Return an untrained NeSymReS, which writes skeletons in prefix notation."""
    return run.new(SetTransformerNet, shape, PREFIX.vocabulary)
