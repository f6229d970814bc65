"""Which tokens can come next in a prefix expression."""

import torch
from torch import Tensor

from askfit.expr.operators import OPERATORS
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.vocabulary import END, START


class PrefixGrammar:
    """Counts a sequence's missing subtrees, in one network's vocabulary and context."""

    def __init__(self, network: EquationNet) -> None:
        vocabulary = network.vocabulary
        words = (vocabulary.decode([token]) for token in range(len(vocabulary)))
        arities = [OPERATORS[word].arity if word in OPERATORS else 0 for word in words]
        self.arities = torch.tensor(arities, device=network.device)
        self.longest = network.shape.context - 1  # the end token needs a place too

    def owed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (...): how many subtrees are still missing."""
        return 1 + (self.arities[tokens] - 1).sum(dim=-1)

    def allowed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (..., vocabulary): the tokens after which a tree can end in time."""
        owed = self.owed(tokens)
        allowed = owed[..., None] + self.arities <= self.longest - tokens.shape[-1]
        allowed &= owed[..., None] > 0
        allowed[..., START], allowed[..., END] = False, owed <= 0
        return allowed

    def is_malformed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (...): whether these can no longer be the start of exactly one tree."""
        ended = tokens == END
        change = (self.arities[tokens] - 1).masked_fill(ended, 0)
        owed_before = 1 + change.cumsum(dim=-1) - change
        return ((ended != (owed_before == 0)) | (tokens == START)).any(dim=-1)
