"""Points in, equation out: a PointNet whose vector is added to every input of a GPT."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import Block, Embedding, Linear, PointNet, Reader, make_norm
from askfit.nets.settings import Network
from askfit.nets.tokens import Packed, Vocabulary

Cache = list[Tensor]  # for each block: (members, rows, tokens seen, 2, width)


class EquationNet(nn.Module):
    """One network, or a population of them stacked on a first axis of members."""

    kind: ClassVar[str] = "equation"
    shape_type: ClassVar[type[Network]] = Network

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
                nn.init.normal_(layer.weight, std=0.02)
            if isinstance(layer, Linear):
                nn.init.zeros_(layer.bias)

    @property
    def members(self) -> int:
        return len(self.head.weight) if self.head.weight.dim() == 3 else 1

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def encode(self, points: Tensor) -> Tensor:
        """(sets, points, variables + 1) to a summary of each set: (members, sets, width)."""
        return self.encoder(points.to(self.device).expand(self.members, *points.shape))

    def forward(self, summary: Tensor, packed: Packed) -> Tensor:
        """Teacher-forced logits: (members, rows, length, vocabulary). Never reads the labels."""
        return self.head(self.states(summary, packed, self.tokens(packed.tokens[None])))

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Logits for what follows `tokens`: (members, rows). Start with an empty cache."""
        states, cache = self.next_states(summary, self.tokens(tokens), cache)
        return self.head(states), cache

    def states(self, summary: Tensor, packed: Packed, embedded: Tensor) -> Tensor:
        """`forward`, from the tokens' embeddings to the head's input."""
        owner = packed.owner
        visible = (owner[:, :, None] == owner[:, None, :]).tril()
        visible = visible[:, None].repeat(self.members, 1, 1, 1)
        own_summary = summary.index_select(1, owner.flatten()).unflatten(1, owner.shape)
        x = embedded + self.positions(packed.positions[None])
        x = self.dropout(self._condition(x, own_summary))
        for index, block in enumerate(self.blocks):
            x = block(x, visible, self._reader(index, own_summary))
        return self.norm(x)

    def next_states(self, summary: Tensor, embedded: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """`step`, likewise."""
        empty = summary.new_empty(*embedded.shape[:2], 0, 2, self.shape.width)
        cache = cache or [empty] * len(self.blocks)
        position = self.positions.weight[..., cache[0].shape[2], None, :]
        x = self._condition(embedded + position, summary)
        extended = []
        for index, block in enumerate(self.blocks):
            x, past = cast(Block, block).step(x, cache[index], self._reader(index, summary))
            extended.append(past)
        return self.norm(x), extended

    def _make_encoder(self) -> nn.Module:
        return PointNet(self.variables + 1, self.shape.width, self.shape.batch_norm)

    def _condition(self, x: Tensor, summary: Tensor) -> Tensor:
        return x + summary

    def _reader(self, block: int, summary: Tensor) -> Reader | None:
        """A network whose summary is more than one vector reads it inside each block."""
        return None

    def with_weights(self, weights: Mapping[str, Tensor]) -> Self:
        """A network like this one that shares `weights`, which may be a population's."""
        frozen = {
            id(own): nn.Parameter(weights[name], requires_grad=False)
            for name, own in self.named_parameters()
        }
        return copy.deepcopy(self, memo=frozen).eval()

    @classmethod
    def stack(cls, networks: Sequence[Self]) -> Self:
        states = [network.state_dict() for network in networks]
        return networks[0].with_weights(
            {name: torch.stack([state[name] for state in states]) for name in states[0]}
        )

    def subset(self, index: int | Tensor) -> Self:
        """One member as a single network, or several as a smaller population."""
        return self.with_weights({name: w[index] for name, w in self.named_parameters()})

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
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
        weights, header = load_tensors(path, "checkpoint", network=cls.kind)
        vocabulary = Vocabulary(tuple(header["words"]), header["separator"])
        network = cls(cls.shape_type(**header["shape"]), vocabulary, header["variables"])
        if weights["head.weight"].dim() == 3:  # a population
            return network.with_weights(weights).to(device)
        network.load_state_dict(weights)
        return network.to(device).eval()
