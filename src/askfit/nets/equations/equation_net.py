"""The network of SymbolicGPT and SRNE, which maps a set of points to an equation.

A PointNet encodes the points as one vector, which is called the summary. A GPT then generates the
equation's tokens, with the summary added to each of its inputs (section 3.1.1 of the SRNE paper).
Subclasses replace the encoder, and the way in which the decoder receives the summary.
"""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import (
    INIT_STD,
    Block,
    CrossAttention,
    Embedding,
    Linear,
    PointNet,
    make_norm,
)
from askfit.nets.settings import Network
from askfit.nets.tokens import Packed, Vocabulary

# The key-value cache holds one tensor per block, of shape (members, rows, tokens so far, 2, width).
Cache = list[Tensor]


class EquationNet(nn.Module):
    """This is one network, or a population whose weights are stacked on a first axis of members.

    Call `encode` on the points first. Then call `forward` to score known sequences, or `step` to
    generate new ones. `variables` is the number of input variables.
    """

    kind: ClassVar[str] = "equation"  # names the architecture in a checkpoint
    shape_type: ClassVar[type[Network]] = Network  # the settings class that describes it

    def __init__(self, shape: Network, vocabulary: Vocabulary, variables: int = 1) -> None:
        super().__init__()
        self.shape, self.vocabulary, self.variables = shape, vocabulary, variables
        self.encoder = self._make_encoder()
        self.tokens = Embedding(len(vocabulary), shape.width)
        self.positions = Embedding(shape.context, shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.blocks))
        self.norm = make_norm(shape)
        self.head = Linear(shape.width, len(vocabulary))
        for layer in [self.tokens, self.positions, *self.blocks.modules(), self.head]:
            if isinstance(layer, Linear | Embedding):
                nn.init.normal_(layer.weight, std=INIT_STD)
            if isinstance(layer, Linear):
                nn.init.zeros_(layer.bias)

    @property
    def members(self) -> int:
        """Return the size of the population, which is 1 for a single network."""
        return len(self.head.weight) if self.head.weight.dim() == 3 else 1

    @property
    def device(self) -> torch.device:
        """Return the device that holds the weights."""
        return self.head.weight.device

    def encode(self, points: Tensor) -> Tensor:
        """Map points (sets, points, variables + 1) to their summaries (members, sets, width)."""
        return self.encoder(points.to(self.device).expand(self.members, *points.shape))

    def forward(self, summary: Tensor, packed: Packed) -> Tensor:
        """Return the teacher-forced logits, with shape (members, rows, length, vocabulary).

        Sequence i of `packed` is conditioned on set i of `summary`. The labels are never read.
        """
        return self.head(self.states(summary, packed, self.tokens(packed.tokens[None])))

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Feed one token per row, and return the next token's logits and the extended cache.

        `tokens` has shape (members, rows), and the logits (members, rows, vocabulary). `summary`
        has one set per row. Begin with START tokens and an empty list as the cache.
        """
        states, cache = self.next_states(summary, self.tokens(tokens), cache)
        return self.head(states), cache

    def states(self, summary: Tensor, packed: Packed, embedded: Tensor) -> Tensor:
        """Return the final hidden states for packed sequences, given their tokens' embeddings.

        This is `forward` without its first and last layer. The result has shape
        (members, rows, length, width).
        """
        owner = packed.owner
        # A token attends only to itself and to earlier tokens of the same sequence.
        mask = (owner[:, :, None] == owner[:, None, :]).tril()
        mask = mask[:, None].repeat(self.members, 1, 1, 1)
        token_summary = summary.index_select(1, owner.flatten()).unflatten(1, owner.shape)
        x = embedded + self.positions(packed.positions[None])
        x = self.dropout(self._condition(x, token_summary))
        for index, block in enumerate(self.blocks):
            x = block(x, mask, self._cross_attention(index, token_summary))
        return self.norm(x)

    def next_states(self, summary: Tensor, embedded: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Return the final hidden states for one embedded token per row, and the extended cache."""
        empty = summary.new_empty(*embedded.shape[:2], 0, 2, self.shape.width)
        cache = cache or [empty] * len(self.blocks)
        position = self.positions.weight[..., cache[0].shape[2], None, :]
        x = self._condition(embedded + position, summary)
        extended = []
        for index, block in enumerate(self.blocks):
            x, past = cast(Block, block).step(
                x, cache[index], self._cross_attention(index, summary)
            )
            extended.append(past)
        return self.norm(x), extended

    def _make_encoder(self) -> nn.Module:
        """Build the module that maps points to a summary."""
        return PointNet(self.variables + 1, self.shape.width, self.shape.batch_norm)

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        """Return the first block's input, from the embedded tokens and their summaries."""
        return x + summary

    def _cross_attention(self, block: int, summary: Tensor) -> CrossAttention | None:
        """Return the sublayer by which a block reads the summary. Only subclasses have one."""
        return None

    def with_weights(self, weights: Mapping[str, Tensor]) -> Self:
        """Return a frozen network of this architecture that uses `weights` without copying them.

        The weights may be those of a population.
        """
        frozen = {
            id(parameter): nn.Parameter(weights[name], requires_grad=False)
            for name, parameter in self.named_parameters()
        }
        # `deepcopy` takes an object from its memo, if it finds it there, in place of a copy.
        return copy.deepcopy(self, memo=frozen).eval()

    @classmethod
    def stack(cls, networks: Sequence[Self]) -> Self:
        """Return the population of these single networks, which must have one architecture."""
        states = [network.state_dict() for network in networks]
        return networks[0].with_weights(
            {name: torch.stack([state[name] for state in states]) for name in states[0]}
        )

    def subset(self, index: int | Tensor) -> Self:
        """Return one member as a single network, or a tensor of members as a smaller population."""
        return self.with_weights({name: w[index] for name, w in self.named_parameters()})

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Write a checkpoint with the weights, architecture and vocabulary, and the `settings`."""
        save_tensors(
            path,
            "checkpoint",
            self.state_dict(),
            settings,
            network=self.kind,
            shape=self.shape.model_dump(include=set(self.shape_type.model_fields)),
            words=self.vocabulary.words,
            separator=self.vocabulary.separator,
            variables=self.variables,
        )

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        """Return the network or population that `save` wrote, in evaluation mode on `device`."""
        weights, header = load_tensors(path, "checkpoint", network=cls.kind)
        vocabulary = Vocabulary(tuple(header["words"]), header["separator"])
        network = cls(cls.shape_type(**header["shape"]), vocabulary, header["variables"])
        if weights["head.weight"].dim() == 3:  # The weights have an axis of members.
            return network.with_weights(weights).to(device)
        network.load_state_dict(weights)
        return network.to(device).eval()
