"""A population's decoder on the CPU, where torch spends most of its time between the products."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.packing import Packed
from askfit.nets.equations.vocabulary import END, START
from askfit.nets.layers import LayerNorm, Linear
from askfit.studies.srne.evolution.kernels import Layer, run_block, run_head

WIDEST = 128  # beyond it the products take the time, and torch can spread them over cores


def suits(network: EquationNet) -> bool:
    """Whether `CpuDecoder` can stand in for a population of such networks."""
    shape = network.shape
    return network.device.type == "cpu" and shape.layer_norm and shape.width <= WIDEST


class CpuDecoder:
    """It shares the population's weights, and gives the same results, to rounding."""

    def __init__(self, population: EquationNet) -> None:
        self.shape = population.shape
        self.tokens = population.tokens.weight.numpy()
        self.positions = population.positions.weight.numpy()
        self.blocks = [(_layers(b, LayerNorm), _layers(b, Linear)) for b in population.blocks]
        self.ending = (*_layers(population.norm, LayerNorm), *_layers(population.head, Linear))

    def __call__(self, summary: Tensor, packed: Packed) -> Tensor:
        """Teacher-forced logits: (members, rows, length, vocabulary). Never reads the labels."""
        tokens, _, positions, owner = (field.flatten().numpy() for field in packed)
        members = np.arange(len(summary)).repeat(len(tokens))
        tokens, positions, owner = np.tile([tokens, positions, owner], len(summary))
        places = np.arange(len(tokens))
        memory = self._memory(len(places))
        logits = self._logits(summary.numpy(), members, owner, tokens, positions, places, memory)
        return torch.from_numpy(logits).view(len(summary), *packed.tokens.shape, -1)

    def decode(
        self, summary: Tensor, counts: Tensor, is_hopeless: Callable[[Tensor], Tensor] | None
    ) -> Tensor:
        """Greedy tokens (members, sets, context) for each member's first `counts` sets.

        They are filled with END from each sequence's end onward. One sequence that `is_hopeless`
        cuts off all of its member's.
        """
        context = self.shape.context
        written = np.full((*summary.shape[:2], context), END)
        members, sets = np.nonzero(np.arange(summary.shape[1]) < counts.numpy()[:, None])
        tokens, starts = np.full_like(sets, START), np.arange(len(sets)) * context
        memory = self._memory(len(sets) * context)
        for position in range(context):
            if not len(tokens):
                break
            where = np.full_like(sets, position), starts + position
            tokens = self._logits(summary.numpy(), members, sets, tokens, *where, memory).argmax(1)
            written[members, sets, position] = tokens
            going = tokens != END
            if is_hopeless:
                so_far = torch.from_numpy(written[members, sets, : position + 1])
                going &= ~np.isin(members, members[is_hopeless(so_far).numpy()])
            members, sets, tokens, starts = (a[going] for a in (members, sets, tokens, starts))
        return torch.from_numpy(written)

    def _memory(self, places: int) -> np.ndarray:
        return np.empty((len(self.blocks), places, 2, self.shape.width), np.float32)

    def _logits(
        self,
        summary: np.ndarray,
        members: np.ndarray,
        sets: np.ndarray,
        tokens: np.ndarray,
        positions: np.ndarray,
        places: np.ndarray,
        memory: np.ndarray,
    ) -> np.ndarray:
        """From `members` to `places`, each has an entry for each token, in order of members."""
        x = self.tokens[members, tokens]
        x += self.positions[members, positions]
        x += summary[members, sets]
        bounds = members.searchsorted(np.arange(len(summary) + 1))
        for block, own_memory in zip(self.blocks, memory, strict=True):
            run_block(x, bounds, positions, places, own_memory, self.shape.heads, *block)
        return run_head(x, bounds, *self.ending)


def _layers(module: nn.Module, kind: type[LayerNorm | Linear]) -> tuple[Layer, ...]:
    """In the order in which they were made, which is the order of their use."""
    found = (layer for layer in module.modules() if isinstance(layer, kind))
    return tuple((layer.weight.numpy(), layer.bias.numpy()) for layer in found)
