"""This module computes evolution's two objectives for a whole population at once.

The symbolic objective is the cross-entropy (CE) of the true equations' tokens, from a
teacher-forced pass whose labels are shifted by one token. The numeric objective is the mean squared
error (MSE) of the equations that a network decodes from the points alone. So neither has the
paper's label leak.

Scoring takes most of a trial's time, so decoding has two fast paths: `GpuDecoder` below, and
`CpuDecoder` in `cpu_decoder`. The tests compare `Fitness` with a plain loop over the networks.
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
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import label_losses
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.evolution.cpu_decoder import CpuDecoder, suits_cpu


class Scores(NamedTuple):
    """These are the two objectives of each network in a population. Lower is better for both."""

    ce: np.ndarray  # (members,), in nats a token
    mse: np.ndarray  # (members,), the mean over the cases, so infinite if one case's error is


class Fitness:
    """A fitness function scores populations on `cases`, the equations that selection is based on.

    `network` is any network like those that will be scored. If `numeric` is false, nothing is
    decoded and every MSE is infinite. An invalid equation has an infinite error, unless `bounded`
    is true: then an equation's error is its MSE over the variance of y, capped at 1.
    """

    def __init__(
        self, cases: Corpus, network: EquationNet, numeric: bool = True, bounded: bool = False
    ) -> None:
        self.numeric, self.bounded = numeric, bounded
        self.cases, self.vocabulary, device = cases, network.vocabulary, network.device
        self.points = as_points(cases.x, cases.y).to(device)
        self.packed = pack(tokenize(self.vocabulary, cases.target.tolist()), device)
        self.has_label = self.packed.labels != PADDING
        self.grammar = PrefixGrammar(network)
        # Related networks mostly write the same equations, so each is evaluated only once.
        self._cached_error = lru_cache(maxsize=1 << 16)(self._error)

    @torch.no_grad()
    def __call__(self, population: EquationNet) -> Scores:
        """Score every member of a population, as `EquationNet.stack` makes one."""
        summary = population.encode(self.points)
        cpu_decoder = CpuDecoder(population) if suits_cpu(population) else None
        logits = (cpu_decoder or population)(summary, self.packed)
        total_losses = label_losses(logits, self.packed).sum(dim=1)
        ce = (total_losses / self.has_label.sum()).double().cpu().numpy()
        ce = np.where(np.isnan(ce), np.inf, ce)
        if not self.numeric:
            return Scores(ce, mse=np.full_like(ce, np.inf))

        indices, counts = self._cases_to_decode(logits)
        summary = summary.take_along_dim(indices[..., None], dim=1)
        # Unless errors are bounded, one malformed equation makes a member's MSE infinite. Its other
        # equations then need no more decoding.
        if cpu_decoder:
            is_malformed = None if self.bounded else self.grammar.is_malformed
            written = cpu_decoder.decode(summary, counts, is_malformed)
        else:
            decoder = GpuDecoder.of(population) if suits_gpu(population) else population
            give_up = None if self.bounded else self._has_malformed_equation
            written = decode(decoder, summary, give_up=give_up)
        members = zip(indices.tolist(), written.byte().cpu().numpy(), counts.tolist(), strict=True)
        total_errors = [
            sum(map(self._cached_error, cases[:count], map(bytes, tokens)))
            for cases, tokens, count in members
        ]
        return Scores(ce, mse=np.array(total_errors) / len(self.cases))

    def _cases_to_decode(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the indices of the cases that each member must decode, and how many there are.

        If the true token is the likeliest at every position of the teacher-forced pass, greedy
        decoding would write the true equation. Such a case has no error, and is skipped.

        The counts are (members,). The indices are (members, largest count), and only the first
        `counts[m]` of row m matter.
        """
        wrong = ((logits.argmax(dim=-1) != self.packed.labels) & self.has_label).flatten(1).float()
        mistakes = wrong.new_zeros(len(wrong), len(self.cases))
        correct = mistakes.index_add_(1, self.packed.owner.flatten(), wrong) == 0
        counts = (~correct).sum(dim=1)
        incorrect_first = correct.byte().argsort(stable=True)
        return incorrect_first[:, : max(int(counts.max()), 1)], counts

    def _has_malformed_equation(self, tokens: Tensor) -> Tensor:
        """Map the tokens written so far, (members, sets, length), to a mask of the members."""
        return self.grammar.is_malformed(tokens).any(dim=1)

    def _error(self, case: int, tokens: bytes) -> float:
        """Return an equation's error on one case. Its tokens come as bytes, which can be hashed."""
        tree = read_prefix(self.vocabulary.decode(until_end(list(tokens))))
        x, y = self.cases.x[case], self.cases.y[case]
        predicted = y * np.nan if tree is None else evaluate(tree, x)
        if self.bounded:
            return min(metrics.one_minus_r2(y, predicted), 1)
        return metrics.mse(y, predicted)


def suits_gpu(network: EquationNet) -> bool:
    """Return whether `GpuDecoder` can stand in for a population of such networks."""
    return network.device.type == "cuda" and network.shape.layer_norm


class _StackedLinear(NamedTuple):
    """This holds the corresponding linear layer of every block and every member."""

    weight: Tensor  # (blocks, members, outputs, inputs)
    bias: Tensor  # (blocks, members, 1, outputs)

    @classmethod
    def of(cls, layers: Sequence[Sequence[nn.Module]]) -> Self:
        """Copy one list of layers for each block. The outputs of a list are concatenated."""

        def stack(name: str) -> Tensor:
            tensors = [getattr(layer, name) for block in layers for layer in block]
            by_block = torch.stack(tensors, dim=1).unflatten(1, (len(layers), -1))
            return by_block.flatten(2, 3).transpose(0, 1)

        return cls(weight=stack("weight"), bias=stack("bias")[:, :, None])

    def fold_in(self, norms: Sequence[nn.Module]) -> Self:
        """Return a layer that first applies the scale and shift of each block's layer norm.

        This layer's weight is overwritten, so use only the result.
        """
        scale, shift = (
            torch.stack([getattr(norm, name) for norm in norms])[:, :, None]
            for name in ("weight", "bias")
        )
        bias = self.bias + (shift.transpose(0, 1) @ self.weight.transpose(0, 1).mT).transpose(0, 1)
        return type(self)(self.weight.mul_(scale), bias)

    def __call__(self, block: int, x: Tensor, out: Tensor | None = None) -> Tensor:
        """Apply one block's layer to `x`: (members, rows, inputs)."""
        return torch.baddbmm(self.bias[block], x, self.weight[block].mT, out=out)


class GpuDecoder(NamedTuple):
    """This is a copy of a population's decoder that launches fewer GPU kernels.

    Without it, the GPU would wait for Python to launch them. A decoding step takes 10 launches a
    block, because each layer norm's scale and shift are folded into the linear layer after it, and
    the query, key and value come from one product. The logits are the same up to rounding.
    """

    shape: Network
    tokens: Tensor  # (members, vocabulary, width), the token embeddings
    positions: Tensor  # (members, context, width), the position embeddings
    layers: tuple[_StackedLinear, ...]  # attention's input and output, the MLP's two, and the head

    @classmethod
    def of(cls, population: EquationNet) -> Self:
        """Build the decoder from a population's current weights."""
        blocks = cast(Sequence[Block], population.blocks)
        attention_in = _StackedLinear.of([[b.query, b.key, b.value] for b in blocks])
        mlp_in = _StackedLinear.of([[block.mlp[0]] for block in blocks])
        layers = (
            attention_in.fold_in([block.attention_norm for block in blocks]),
            _StackedLinear.of([[block.output] for block in blocks]),
            mlp_in.fold_in([block.mlp_norm for block in blocks]),
            _StackedLinear.of([[block.mlp[2]] for block in blocks]),
            _StackedLinear.of([[population.head]]).fold_in([population.norm]),
        )
        return cls(population.shape, population.tokens.weight, population.positions.weight, layers)

    def subset(self, index: Tensor) -> Self:
        """Return the decoder of the members that `index` lists."""
        layers = tuple(_StackedLinear(w[:, index], bias[:, index]) for w, bias in self.layers)
        return type(self)(self.shape, self.tokens[index], self.positions[index], layers)

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Return the logits for what follows `tokens`, (members, rows), and the extended cache.

        The cache starts empty. It then holds one tensor with every block's queries, keys and
        values: (members, rows, tokens so far, blocks, 3 * width).
        """
        attention_in, attention_out, mlp_in, mlp_out, head = self.layers
        width, heads = self.shape.width, self.shape.heads
        new_slot = summary.new_empty(*tokens.shape, 1, self.shape.blocks, 3 * width)
        extended = torch.cat([*cache, new_slot], dim=2)
        x = self.tokens.gather(1, tokens[..., None].expand(-1, -1, width))
        x += self.positions[:, extended.shape[2] - 1, None]
        x += summary
        for block in range(self.shape.blocks):
            qkv = extended[:, :, :, block]
            attention_in(block, functional.layer_norm(x, [width]), out=qkv[:, :, -1])
            # Each of the three has the shape (members * rows, heads, tokens so far, head width).
            query, key, value = (
                qkv.flatten(0, 1).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            )
            attended = functional.scaled_dot_product_attention(query[:, :, -1:], key, value)
            x += attention_out(block, attended.reshape(x.shape))
            x += mlp_out(block, functional.gelu(mlp_in(block, functional.layer_norm(x, [width]))))
        return head(0, functional.layer_norm(x, [width])), [extended]
