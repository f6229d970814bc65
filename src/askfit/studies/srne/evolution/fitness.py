"""A population's decoder on a GPU, which would otherwise wait for Python to launch its kernels.

It takes a decoding step in 10 launches a block. The norms' weights and biases are folded into the
linear layers that follow them, and the query, key and value come from one product.

Honest fitness: CE from a shifted teacher-forced pass, MSE from free-running decoding.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.expr.program import evaluate
from askfit.nets.equations.beam_search import PrefixGrammar
from askfit.nets.equations.decoding import decode, until_end
from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.layers import Block, as_points
from askfit.nets.settings import Network
from askfit.nets.tokens import PADDING, pack, tokenize
from askfit.studies.common import metrics as errors
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import label_losses
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.evolution.cpu_decoder import CpuDecoder, suits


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


class Scores(NamedTuple):
    """The two objectives, for each network of a population."""

    ce: np.ndarray  # (members,)
    mse: np.ndarray  # (members,), infinite if any one equation is invalid


class Fitness:
    """Scores a whole population on the equations that select it."""

    def __init__(
        self, cases: Corpus, network: EquationNet, numeric: bool = True, bounded: bool = False
    ) -> None:
        """For populations of networks like this one. Unless `numeric`, every MSE is infinite.

        If `bounded`, an equation's error is its share of y's variance, and at most 1, even if it
        is invalid.
        """
        self.numeric, self.bounded = numeric, bounded
        self.cases, self.vocabulary, device = cases, network.vocabulary, network.device
        self.points = as_points(cases.x, cases.y).to(device)
        self.packed = pack(tokenize(self.vocabulary, cases.target.tolist()), device)
        self.real = self.packed.labels != PADDING
        self.grammar = PrefixGrammar(network)
        # Relatives mostly write the same equations, so each is evaluated once.
        self.error = lru_cache(maxsize=1 << 16)(self._error)

    @torch.no_grad()
    def __call__(self, population: EquationNet) -> Scores:
        summary = population.encode(self.points)
        compiled = CpuDecoder(population) if suits(population) else None
        logits = (compiled or population)(summary, self.packed)
        ce = (label_losses(logits, self.packed).sum(dim=1) / self.real.sum()).double().cpu().numpy()
        ce = np.where(np.isnan(ce), np.inf, ce)
        if not self.numeric:
            return Scores(ce, np.full_like(ce, np.inf))

        rows, counts = self._unsettled(logits)
        summary = summary.take_along_dim(rows[..., None], dim=1)
        if compiled:
            is_hopeless = None if self.bounded else self.grammar.is_malformed
            written = compiled.decode(summary, counts, is_hopeless)
        else:
            decoder = GpuDecoder.of(population) if suits_gpu(population) else population
            written = decode(decoder, summary, give_up=None if self.bounded else self._is_doomed)
        members = zip(rows.tolist(), written.byte().cpu().numpy(), counts.tolist(), strict=True)
        mse = [
            sum(map(self.error, cases[:count], map(bytes, tokens)))
            for cases, tokens, count in members
        ]
        return Scores(ce, np.array(mse) / len(self.cases))

    def _unsettled(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The cases that each member must decode: (members, the most that any has), and how many.

        Where the likeliest token is the true one at every place, greedy decoding would write the
        true equation, whose error is 0.
        """
        wrong = ((logits.argmax(dim=-1) != self.packed.labels) & self.real).flatten(1).float()
        mistakes = wrong.new_zeros(len(wrong), len(self.cases))
        settled = mistakes.index_add_(1, self.packed.owner.flatten(), wrong) == 0
        counts = (~settled).sum(dim=1)
        return settled.byte().argsort(stable=True)[:, : max(int(counts.max()), 1)], counts

    def _is_doomed(self, tokens: Tensor) -> Tensor:
        """One malformed equation settles a member's MSE, so its others need no decoding."""
        return self.grammar.is_malformed(tokens).any(dim=1)

    def _error(self, case: int, tokens: bytes) -> float:
        tree = read_prefix(self.vocabulary.decode(until_end(list(tokens))))
        x, y = self.cases.x[case], self.cases.y[case]
        predicted = y * np.nan if tree is None else evaluate(tree, x)
        return (
            min(errors.one_minus_r2(y, predicted), 1) if self.bounded else errors.mse(y, predicted)
        )
