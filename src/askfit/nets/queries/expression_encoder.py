"""The `expr` ablation's encoder: a belief read from a function's written form."""

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.equations.notation import SYMBOLS
from askfit.nets.equations.packing import PADDING, pack
from askfit.nets.equations.transformer import Block
from askfit.nets.equations.vocabulary import tokenize
from askfit.nets.settings import Network

MAX_TOKENS = 201


class ExpressionEncoder(nn.Module):
    """A transformer over the skeleton's symbols, with each constant's value added to its `C`."""

    def __init__(self, width: int, blocks: int, outputs: int) -> None:
        super().__init__()
        sizes = {"width": width, "blocks": blocks, "heads": 8 if width >= 128 else 2}
        shape = Network(**sizes, context=MAX_TOKENS, dropout=0, batch_norm=False, layer_norm=True)
        self.tokens = nn.Embedding(len(SYMBOLS.vocabulary), width)
        self.positions = nn.Embedding(MAX_TOKENS, width)
        self.values = nn.Linear(1, width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def forward(self, forms: np.ndarray, constants: np.ndarray) -> Tensor:
        """(functions, outputs), read at each form's start token."""
        device, vocabulary = self.values.weight.device, SYMBOLS.vocabulary
        sequences = tokenize(vocabulary, [SYMBOLS.write(form) for form in forms])
        tokens, labels, positions, owner = pack(sequences, device)
        real = labels != PADDING

        is_constant = tokens == vocabulary.encode("C")[0]
        so_far = is_constant.cumsum(dim=1)
        start = torch.arange(tokens.shape[1], device=device) - positions
        which = (so_far - so_far.gather(1, start) - 1).clamp(min=0)
        values = torch.from_numpy(constants).to(self.values.weight, non_blocking=True)[owner, which]
        x = self.tokens(tokens) + self.positions(positions)
        x = (x + self.values(torch.where(is_constant, values, 0)[..., None]))[None]

        group = owner.masked_fill(~real, -1)
        for block in self.blocks:
            x = block(x, (group[:, :, None] == group[:, None, :])[:, None])
        # Sorting finds the start tokens in the order of their owners. A mask would stall a GPU.
        start_owner = owner.masked_fill(~real | (positions != 0), len(forms)).flatten()
        return self.head(x[0].flatten(0, 1)[start_owner.argsort()[: len(forms)]])
