"""Symformer's network (Vastl et al.), which writes constants as well as a skeleton."""

from typing import cast

import torch
from torch import Tensor, nn

from askfit.nets.equations.set_transformer import SetEncoder, SetTransformerNet
from askfit.nets.equations.vocabulary import Vocabulary
from askfit.nets.layers import mlp
from askfit.nets.settings import SymformerNetwork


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
