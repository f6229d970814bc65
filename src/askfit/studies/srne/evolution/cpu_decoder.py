"""This module runs the transformer decoders of a whole population on the CPU, with Numba.

For small networks, torch spends most of its time between the matrix products. Here a decoder block
is one compiled loop over the population's members, with a key-value cache. `Fitness` uses
`CpuDecoder` where `suits_cpu` allows it, and the results are those of torch up to rounding.

The compiled functions share two conventions:

- The tokens of all members are the rows of one array. Member m owns the rows from `bounds[m]` up to
  `bounds[m + 1]`.
- A layer is a pair of a weight and a bias, each with a first axis of members.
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

# In a wider network the matrix products dominate, and torch can spread them over several cores.
MAX_WIDTH = 128

Layer = tuple[np.ndarray, np.ndarray]
WEIGHT, BIAS = 0, 1  # These index a layer.
KEY, VALUE = 0, 1  # These index a token's entry in the cache.

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)  # Plain literals would be float64.
NORM_EPSILON = np.float32(1e-5)  # This is torch's default.
SQRT_HALF = np.float32(0.5**0.5)
# Abramowitz and Stegun's formula 7.1.28 is erf(z) = 1 - 1 / p(z)**16, and these are the
# coefficients of p, highest power first. Unlike `math.erf`, it compiles to vector instructions.
ERF_COEFFICIENTS = tuple(
    np.array(
        [4.30638e-5, 2.765672e-4, 1.520143e-4, 9.2705272e-3, 4.22820123e-2, 7.05230784e-2, 1],
        np.float32,
    )
)


def suits_cpu(network: EquationNet) -> bool:
    """Return whether `CpuDecoder` can stand in for a population of such networks."""
    shape = network.shape
    return network.device.type == "cpu" and shape.layer_norm and shape.width <= MAX_WIDTH


class CpuDecoder:
    """This stands in for a population's decoder. It shares the weights, and does not copy them.

    In both methods, `summary` holds the encoded sets of points: (members, sets, width).
    """

    def __init__(self, population: EquationNet) -> None:
        self.shape = population.shape
        self.token_embeddings = population.tokens.weight.numpy()
        self.position_embeddings = population.positions.weight.numpy()
        self.blocks = [(_layers(b, LayerNorm), _layers(b, Linear)) for b in population.blocks]
        (self.final_norm,) = _layers(population.norm, LayerNorm)
        (self.head,) = _layers(population.head, Linear)

    def __call__(self, summary: Tensor, packed: Packed) -> Tensor:
        """Return teacher-forced logits, (members, rows, length, vocabulary). No label is read."""
        tokens, _, positions, sets = (field.flatten().numpy() for field in packed)
        members = np.arange(len(summary)).repeat(len(tokens))
        tokens, positions, sets = np.tile([tokens, positions, sets], len(summary))
        slots = np.arange(len(tokens))
        cache = self._new_cache(len(slots))
        logits = self._logits(summary.numpy(), members, sets, tokens, positions, slots, cache)
        return torch.from_numpy(logits).view(len(summary), *packed.tokens.shape, -1)

    def decode(
        self, summary: Tensor, counts: Tensor, is_malformed: Callable[[Tensor], Tensor] | None
    ) -> Tensor:
        """Decode member m's first `counts[m]` sets greedily, as tokens (members, sets, context).

        Each sequence is filled with END from its end onward. `is_malformed` maps the tokens so far,
        (sequences, length), to a mask. If it flags one sequence, all of that member's are cut off.
        """
        context, summaries = self.shape.context, summary.numpy()
        written = np.full((*summary.shape[:2], context), END)
        # These four arrays have an entry for each sequence that is still being decoded.
        members, sets = np.nonzero(np.arange(summary.shape[1]) < counts.numpy()[:, None])
        tokens, starts = np.full_like(sets, START), np.arange(len(sets)) * context
        cache = self._new_cache(len(sets) * context)
        for position in range(context):
            if not len(tokens):
                break
            positions, slots = np.full_like(sets, position), starts + position
            logits = self._logits(summaries, members, sets, tokens, positions, slots, cache)
            tokens = logits.argmax(axis=1)
            written[members, sets, position] = tokens
            active = tokens != END
            if is_malformed:
                prefixes = torch.from_numpy(written[members, sets, : position + 1])
                active &= ~np.isin(members, members[is_malformed(prefixes).numpy()])
            members, sets, tokens, starts = (a[active] for a in (members, sets, tokens, starts))
        return torch.from_numpy(written)

    def _new_cache(self, slots: int) -> np.ndarray:
        """Allocate the key-value cache, with one slot for each token: (blocks, slots, 2, width)."""
        return np.empty((len(self.blocks), slots, 2, self.shape.width), np.float32)

    def _logits(
        self,
        summary: np.ndarray,
        members: np.ndarray,
        sets: np.ndarray,
        tokens: np.ndarray,
        positions: np.ndarray,
        slots: np.ndarray,
        cache: np.ndarray,
    ) -> np.ndarray:
        """Run the decoder on some tokens, and return their logits: (tokens, vocabulary).

        Each argument from `members` to `slots` has one entry for each token, sorted by member.
        """
        x = self.token_embeddings[members, tokens]
        x += self.position_embeddings[members, positions]
        x += summary[members, sets]
        bounds = members.searchsorted(np.arange(len(summary) + 1))
        for (norms, linears), block_cache in zip(self.blocks, cache, strict=True):
            _run_block(x, bounds, positions, slots, block_cache, self.shape.heads, norms, linears)
        return _run_head(x, bounds, self.final_norm, self.head)


def _layers(module: nn.Module, kind: type[LayerNorm | Linear]) -> tuple[Layer, ...]:
    """Return a module's layers of one kind in order of creation, which is their order of use."""
    layers = (layer for layer in module.modules() if isinstance(layer, kind))
    return tuple((layer.weight.numpy(), layer.bias.numpy()) for layer in layers)


@entry
def _run_block(
    x: np.ndarray,
    bounds: np.ndarray,
    positions: np.ndarray,
    slots: np.ndarray,
    cache: np.ndarray,
    heads: int,
    norms: tuple[Layer, ...],
    linears: tuple[Layer, ...],
) -> None:
    """Apply a pre-norm transformer block, as `Block` does, in place to `x`: (tokens, width).

    Each token writes its key and value to its slot of `cache`: (slots, 2, width). The earlier
    tokens of its sequence must have the slots just before. They may come from an earlier call, or
    from earlier rows of this one.
    """
    query, key, value, output, mlp_in, mlp_out = linears
    scores = np.empty((heads, positions.max() + 1), np.float32)
    for member in range(len(bounds) - 1):
        start, stop = bounds[member], bounds[member + 1]
        if start == stop:
            continue
        states, work = x[start:stop], np.empty((stop - start, x.shape[1]), np.float32)
        _layer_norm(states, norms[0], member, work)
        queries = np.dot(work, query[WEIGHT][member].T)
        keys, values = np.dot(work, key[WEIGHT][member].T), np.dot(work, value[WEIGHT][member].T)
        for row, slot in enumerate(slots[start:stop]):
            for i in range(x.shape[1]):
                queries[row, i] += query[BIAS][member, i]
                cache[slot, KEY, i] = keys[row, i] + key[BIAS][member, i]
                cache[slot, VALUE, i] = values[row, i] + value[BIAS][member, i]
            prefix = cache[slot - positions[start + row] : slot + 1]
            _attend(queries[row], prefix, scores, work[row])
        _add_with_bias(states, np.dot(work, output[WEIGHT][member].T), output[BIAS][member])
        _layer_norm(states, norms[1], member, work)
        hidden = np.dot(work, mlp_in[WEIGHT][member].T)
        _gelu_with_bias(hidden, mlp_in[BIAS][member])
        _add_with_bias(states, np.dot(hidden, mlp_out[WEIGHT][member].T), mlp_out[BIAS][member])


@entry
def _run_head(x: np.ndarray, bounds: np.ndarray, norm: Layer, head: Layer) -> np.ndarray:
    """Normalise `x` in place, and return the output layer's logits: (tokens, vocabulary)."""
    logits = np.zeros((len(x), head[BIAS].shape[1]), np.float32)
    for member in range(len(bounds) - 1):
        start, stop = bounds[member], bounds[member + 1]
        if start < stop:
            states = x[start:stop]
            _layer_norm(states, norm, member, states)
            product = np.dot(states, head[WEIGHT][member].T)
            _add_with_bias(logits[start:stop], product, head[BIAS][member])
    return logits


@inner_sum
def _layer_norm(x: np.ndarray, norm: Layer, member: int, out: np.ndarray) -> None:
    """Write the layer norm of each row of `x` to `out`, which may be `x` itself."""
    weight, bias, width = norm[WEIGHT][member], norm[BIAS][member], x.shape[1]
    for row in range(len(x)):
        total = squares = ZERO
        for i in range(width):
            total += x[row, i]
        mean = total / np.float32(width)
        for i in range(width):
            squares += (x[row, i] - mean) * (x[row, i] - mean)
        scale = ONE / math.sqrt(squares / np.float32(width) + NORM_EPSILON)
        for i in range(width):
            out[row, i] = (x[row, i] - mean) * scale * weight[i] + bias[i]


@inner_sum
def _attend(query: np.ndarray, prefix: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    """Write one token's multi-head attention over the cached `prefix` of its sequence to `out`.

    `query` and `out` are (width,), and `prefix` is (tokens, 2, width). `scores` is scratch space,
    with a row for each head and at least one column for each token.
    """
    head_width = len(query) // len(scores)
    scale = np.float32(1 / math.sqrt(head_width))
    for head in range(len(scores)):
        columns, score = slice(head * head_width, (head + 1) * head_width), scores[head]
        head_query, head_out = query[columns], out[columns]
        highest, total = np.float32(-np.inf), ZERO
        for token in range(len(prefix)):
            key, product = prefix[token, KEY, columns], ZERO
            for i in range(head_width):
                product += head_query[i] * key[i]
            score[token] = product * scale
            highest = max(highest, score[token])
        for token in range(len(prefix)):  # The softmax subtracts the highest score to stay finite.
            score[token] = math.exp(score[token] - highest)
            total += score[token]
        for i in range(head_width):
            head_out[i] = ZERO
        for token in range(len(prefix)):
            value, weight = prefix[token, VALUE, columns], score[token] / total
            for i in range(head_width):
                head_out[i] += weight * value[i]


@inner_sum
def _add_with_bias(total: np.ndarray, product: np.ndarray, bias: np.ndarray) -> None:
    """Add `product + bias` to `total` in place."""
    for row in range(len(total)):
        for i in range(len(bias)):
            total[row, i] += product[row, i] + bias[i]


@inner_sum
def _gelu_with_bias(product: np.ndarray, bias: np.ndarray) -> None:
    """Replace `product` by the GELU of `product + bias`."""
    for row in range(len(product)):
        for i in range(len(bias)):
            product[row, i] = _gelu(product[row, i] + bias[i])


@inner_fused
def _gelu(x: np.float32) -> np.float32:
    """Return x times the standard normal distribution function at x."""
    z, polynomial = abs(x) * SQRT_HALF, ZERO
    for coefficient in ERF_COEFFICIENTS:
        polynomial = polynomial * z + coefficient
    for _ in range(4):  # Four squarings give the 16th power, whose reciprocal is 1 - erf(z).
        polynomial *= polynomial
    return max(x, ZERO) - HALF * abs(x) / polynomial
