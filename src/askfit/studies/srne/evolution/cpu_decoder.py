"""A transformer block and its head as compiled loops, for each member of a population in turn.

Tokens are rows, and member m owns those from `bounds[m]` up to `bounds[m + 1]`. A layer is its
weight and its bias, each with a first axis of members.

A population's decoder on the CPU, where torch spends most of its time between the products.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from askfit.compiling import entry, inner_fused, inner_sum
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import LayerNorm, Linear
from askfit.nets.tokens import END, START, Packed

Layer = tuple[np.ndarray, np.ndarray]

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)  # plain literals are float64
NORM_EPSILON = np.float32(1e-5)  # torch's default
ROOT_HALF = np.float32(0.5**0.5)
# Abramowitz and Stegun's 7.1.28, highest power first. Unlike `math.erf`, it runs on vectors.
ERF = tuple(
    np.array(
        [4.30638e-5, 2.765672e-4, 1.520143e-4, 9.2705272e-3, 4.22820123e-2, 7.05230784e-2, 1],
        np.float32,
    )
)


@entry
def run_block(
    x: np.ndarray,
    bounds: np.ndarray,
    positions: np.ndarray,
    places: np.ndarray,
    memory: np.ndarray,
    heads: int,
    norms: tuple[Layer, ...],
    linears: tuple[Layer, ...],
) -> None:
    """`Block`, in place on x: (tokens, width).

    A token leaves its key and value at its place in `memory`: (places, 2, width). Those of the
    earlier tokens of its sequence must lie just before, or be among these.
    """
    query, key, value, output, widen, narrow = linears
    scores = np.empty((heads, positions.max() + 1), np.float32)
    for member in range(len(bounds) - 1):
        start, stop = bounds[member], bounds[member + 1]
        if start == stop:
            continue
        own, work = x[start:stop], np.empty((stop - start, x.shape[1]), np.float32)
        _normalise(own, norms[0], member, work)
        queries = np.dot(work, query[0][member].T)
        keys, values = np.dot(work, key[0][member].T), np.dot(work, value[0][member].T)
        for row, place in enumerate(places[start:stop]):
            for i in range(x.shape[1]):
                queries[row, i] += query[1][member, i]
                memory[place, 0, i] = keys[row, i] + key[1][member, i]
                memory[place, 1, i] = values[row, i] + value[1][member, i]
            seen = memory[place - positions[start + row] : place + 1]
            _attend(queries[row], seen, scores, work[row])
        _add(own, np.dot(work, output[0][member].T), output[1][member])
        _normalise(own, norms[1], member, work)
        hidden = np.dot(work, widen[0][member].T)
        _activate(hidden, widen[1][member])
        _add(own, np.dot(hidden, narrow[0][member].T), narrow[1][member])


@entry
def run_head(x: np.ndarray, bounds: np.ndarray, norm: Layer, head: Layer) -> np.ndarray:
    """Logits: (tokens, vocabulary). It overwrites x."""
    logits = np.zeros((len(x), head[1].shape[1]), np.float32)
    for member in range(len(bounds) - 1):
        start, stop = bounds[member], bounds[member + 1]
        if start < stop:
            own = x[start:stop]
            _normalise(own, norm, member, own)
            _add(logits[start:stop], np.dot(own, head[0][member].T), head[1][member])
    return logits


@inner_sum
def _normalise(x: np.ndarray, norm: Layer, member: int, normal: np.ndarray) -> None:
    weight, bias, width = norm[0][member], norm[1][member], x.shape[1]
    for row in range(len(x)):
        total = squares = ZERO
        for i in range(width):
            total += x[row, i]
        mean = total / np.float32(width)
        for i in range(width):
            squares += (x[row, i] - mean) * (x[row, i] - mean)
        scale = ONE / math.sqrt(squares / np.float32(width) + NORM_EPSILON)
        for i in range(width):
            normal[row, i] = (x[row, i] - mean) * scale * weight[i] + bias[i]


@inner_sum
def _attend(query: np.ndarray, seen: np.ndarray, scores: np.ndarray, mixed: np.ndarray) -> None:
    """One token's attention over `seen`: (tokens, 2, width). `scores` is scratch space."""
    size = len(query) // len(scores)
    scale = np.float32(1 / math.sqrt(size))
    for head in range(len(scores)):
        own, score = slice(head * size, (head + 1) * size), scores[head]
        asked, answer = query[own], mixed[own]
        highest, total = np.float32(-np.inf), ZERO
        for token in range(len(seen)):
            key, product = seen[token, 0, own], ZERO
            for i in range(size):
                product += asked[i] * key[i]
            score[token] = product * scale
            highest = max(highest, score[token])
        for token in range(len(seen)):
            score[token] = math.exp(score[token] - highest)
            total += score[token]
        for i in range(size):
            answer[i] = ZERO
        for token in range(len(seen)):
            value, share = seen[token, 1, own], score[token] / total
            for i in range(size):
                answer[i] += share * value[i]


@inner_sum
def _add(total: np.ndarray, product: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(total)):
        for i in range(len(bias)):
            total[row, i] += product[row, i] + bias[i]


@inner_sum
def _activate(product: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(product)):
        for i in range(len(bias)):
            product[row, i] = _gelu(product[row, i] + bias[i])


@inner_fused
def _gelu(x: np.float32) -> np.float32:
    z, series = abs(x) * ROOT_HALF, ZERO
    for coefficient in ERF:
        series = series * z + coefficient
    for _ in range(4):
        series *= series
    return max(x, ZERO) - HALF * abs(x) / series  # 1 / series is now 1 - erf(z)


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
