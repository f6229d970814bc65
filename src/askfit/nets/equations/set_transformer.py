"""NeSymReS's network: a Set Transformer over the bits of each number, read by cross-attention.

Symformer's network (Vastl et al.), which writes constants as well as a skeleton.
"""

from collections.abc import Callable
from typing import ClassVar, cast

import torch
from torch import Tensor, nn

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import Reader, attend_once, mlp
from askfit.nets.settings import Network, SetNetwork, SymformerNetwork
from askfit.nets.tokens import Vocabulary

BITS = 16


def half_precision_bits(numbers: Tensor) -> Tensor:
    """(..., n) to (..., 16 n) of -1 and 1, each number's sign bit first."""
    words = numbers.half().contiguous().view(torch.int16).int()
    shifts = torch.arange(BITS - 1, -1, -1, device=numbers.device)
    return ((words[..., None] >> shifts) & 1).flatten(-2) * 2.0 - 1


class _Attend(nn.Module):
    """The Set Transformer's one building block: each query gathers from a set."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.linear = nn.Linear(width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, items: Tensor) -> Tensor:
        queries = queries.expand(len(items), -1, -1)
        x = self.first_norm(queries + self.attention(queries, items, items, need_weights=False)[0])
        return self.second_norm(x + self.linear(x).relu())


class SetEncoder(nn.Module):
    """Induced attention over a set's points, pooled into a few vectors for the decoder."""

    def __init__(
        self, shape: SetNetwork, features: Callable[[Tensor], Tensor], lift: nn.Module, width: int
    ) -> None:
        """`lift` takes each point's `features` to `width`, which may differ from the decoder's."""
        super().__init__()
        count = shape.induced_blocks
        self.features, self.lift, self.decoder_width = features, lift, shape.width
        self.inducing = nn.Parameter(torch.randn(count, 1, shape.inducing_points, width))
        self.gather = nn.ModuleList(_Attend(width, shape.heads) for _ in range(count))
        self.spread = nn.ModuleList(_Attend(width, shape.heads) for _ in range(count))
        self.seeds = nn.Parameter(torch.randn(1, shape.pooled, width))
        self.pool = _Attend(width, shape.heads)
        # Every decoder block's keys and values, made once for a set rather than once for a token.
        self.memory = nn.Linear(width, shape.blocks * 2 * shape.width)

    def forward(self, points: Tensor) -> Tensor:
        """(1, sets, points, inputs) to (1, sets, pooled, decoder blocks, 2, width)."""
        with torch.autocast(points.device.type, enabled=False):  # bf16 would round the data itself
            x = self.lift(self.features(points[0]))
        for inducing, gather, spread in zip(self.inducing, self.gather, self.spread, strict=True):
            x = spread(x, gather(inducing, x))
        memory = self.memory(self.pool(self.seeds, x))
        return memory.unflatten(-1, (-1, 2, self.decoder_width))[None]


class SetTransformerNet(EquationNet):
    """A single network only: it cannot be stacked into a population."""

    kind = "set transformer"
    shape_type: ClassVar[type[Network]] = SetNetwork

    def __init__(self, shape: SetNetwork, vocabulary: Vocabulary, variables: int = 1) -> None:
        super().__init__(shape, vocabulary, variables)
        width = shape.width
        self.ask = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width)) for _ in self.blocks
        )
        self.hear = nn.ModuleList(nn.Linear(width, width) for _ in self.blocks)

    def _make_encoder(self) -> nn.Module:
        lift = nn.Linear(BITS * (self.variables + 1), self.shape.width)
        return SetEncoder(cast(SetNetwork, self.shape), half_precision_bits, lift, self.shape.width)

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        return x

    def _reader(self, block: int, summary: Tensor) -> Reader:
        memory = summary[..., block, :, :]
        return lambda x: self.hear[block](attend_once(self.ask[block](x), memory, self.shape.heads))


class SymformerNet(SetTransformerNet):
    """Each token comes with a mantissa, which is 0 unless the token is a constant's exponent."""

    kind, shape_type = "symformer", SymformerNetwork

    def __init__(self, shape: SymformerNetwork, vocabulary: Vocabulary, variables: int = 1) -> None:
        super().__init__(shape, vocabulary, variables)
        self.read_mantissa = nn.Linear(1, shape.width, bias=False)
        self.write_mantissa = mlp(shape.width, shape.width, 1)
        nn.init.normal_(self.read_mantissa.weight, std=0.02)

    def embed(self, tokens: Tensor, mantissas: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, enabled=False):  # bf16 would round the mantissas
            return self.tokens(tokens) + self.read_mantissa(mantissas[..., None])

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The next token's logits, and its mantissa."""
        logits = self.head(states)
        with torch.autocast(states.device.type, enabled=False):
            return logits, self.write_mantissa(states.float())[..., 0]

    def _make_encoder(self) -> nn.Module:
        shape = cast(SymformerNetwork, self.shape)
        lift = mlp(self.variables + 1, shape.encoder_width, shape.encoder_width)
        return SetEncoder(shape, torch.asinh, lift, shape.encoder_width)
