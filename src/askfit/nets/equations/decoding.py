"""Generate token sequences from an equation network, one for each set of points.

Decoding is autoregressive: the network is fed its own previous tokens. It sees only the summary of
the points, and never the true equation. `write_texts` is the simple interface, and `decode` also
runs whole populations. The last functions estimate how many sequences fit in a GPU's memory.
"""

from collections.abc import Callable
from typing import Protocol, Self

import torch
from torch import Tensor

from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.settings import Network
from askfit.nets.tokens import END, START

MAX_SEQUENCES = 256  # `write_texts` decodes no more than this many sequences at once.
# A step holds the key-value cache, its extension, and a copy of that in the beams' new order. The
# fourth copy allows for attention's products, and for memory that the allocator cannot reuse.
CACHE_COPIES = 4
FREE_MEMORY_FRACTION = 0.7  # Decoding plans to use this fraction of a GPU's free memory.
# Checking which rows have ended stalls a GPU. It is done often at first, when most sequences end.
MIN_STEPS_BETWEEN_CHECKS, MAX_STEPS_BETWEEN_CHECKS = 3, 8

# A sampler maps logits (..., vocabulary) to the chosen tokens (...).
TokenSampler = Callable[[Tensor], Tensor]
# A stop rule maps the tokens so far (members, sets, length) to whether to stop each member.
StopRule = Callable[[Tensor], Tensor]
# A mask maps the tokens so far (..., length) to which tokens may come next (..., vocabulary).
Mask = Callable[[Tensor], Tensor]


class Decoder(Protocol):
    """A decoder has the parts of an `EquationNet` that `decode` uses, with the same meanings."""

    @property
    def shape(self) -> Network: ...

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]: ...

    def subset(self, index: Tensor) -> Self: ...


def greedy(logits: Tensor) -> Tensor:
    """Return the most probable tokens (...) for logits (..., vocabulary)."""
    return logits.argmax(dim=-1)


def nucleus(mass: float, generator: torch.Generator) -> TokenSampler:
    """Return a top-p sampler, which draws from the fewest tokens that hold probability `mass`."""

    def sampler(logits: Tensor) -> Tensor:
        probabilities, tokens = logits.softmax(dim=-1).sort(dim=-1, descending=True)
        probabilities = probabilities * (probabilities.cumsum(dim=-1) - probabilities < mass)
        return _draw(tokens, probabilities, generator)

    return sampler


def top_k(count: int, generator: torch.Generator | None = None) -> TokenSampler:
    """Return a sampler that draws from the `count` most probable tokens."""

    def sampler(logits: Tensor) -> Tensor:
        logits, tokens = logits.float().topk(min(count, logits.shape[-1]))
        return _draw(tokens, logits.softmax(dim=-1), generator)

    return sampler


def _draw(tokens: Tensor, probabilities: Tensor, generator: torch.Generator | None) -> Tensor:
    """Draw one of `tokens` (..., choices) per row. The probabilities need not sum to 1."""
    drawn = torch.multinomial(probabilities.flatten(0, -2), 1, generator=generator)
    return tokens.gather(-1, drawn.view(*tokens.shape[:-1], 1))[..., 0]


@torch.no_grad()
def decode(
    network: Decoder,
    summary: Tensor,
    sampler: TokenSampler = greedy,
    give_up: StopRule | None = None,
    allowed: Mask | None = None,
) -> Tensor:
    """Generate one sequence for each member and each set of `summary`.

    The result has shape (members, sets, context). It has no START token, and is filled with END
    from each sequence's end onward. `allowed` restricts the tokens that `sampler` may pick. If
    `give_up` selects a member, all of that member's sequences are cut off where they are.

    Finished sequences are dropped from the batch along the way, so that they cost little time.
    """
    members, sets = summary.shape[:2]
    device = summary.device
    generated = torch.full((members, sets, network.shape.context), END, device=device)
    # These index the members, and each member's sets, that are still in the batch.
    member = torch.arange(members, device=device)[:, None]
    rows = torch.arange(sets, device=device).expand(members, sets)
    tokens = torch.full((members, sets), START, device=device)
    cache: Cache = []
    next_check = MIN_STEPS_BETWEEN_CHECKS
    for position in range(network.shape.context):
        logits, cache = network.step(summary, tokens, cache)
        if allowed:
            logits = logits.masked_fill(~allowed(generated[member, rows, :position]), -torch.inf)
        tokens = sampler(logits).masked_fill(tokens == END, END)
        generated[member, rows, position] = tokens
        if device.type == "cuda" and position + 1 < next_check:
            continue
        next_check += min(max(next_check // 3, MIN_STEPS_BETWEEN_CHECKS), MAX_STEPS_BETWEEN_CHECKS)
        if give_up:
            tokens = tokens.masked_fill(give_up(generated[..., : position + 1])[member], END)
        n_unfinished = (tokens != END).sum(dim=1)
        active, max_unfinished = n_unfinished.nonzero(), int(n_unfinished.max())
        if max_unfinished == 0:
            break
        # Dropping members copies the weights, which pays only once half of them have finished.
        if 2 * len(active) <= len(member):
            network, member = network.subset(active[:, 0]), member[active[:, 0]]
        elif max_unfinished < rows.shape[1]:
            active = torch.arange(len(member), device=device)[:, None]
        else:
            continue
        # Each remaining member keeps equally many rows, with its unfinished ones first.
        keep = active, (tokens[active[:, 0]] == END).byte().argsort(stable=True)[:, :max_unfinished]
        rows, tokens, summary = rows[keep], tokens[keep], summary[keep]
        cache = [past[keep] for past in cache]
    return generated


def until_end(tokens: list[int]) -> list[int]:
    """Return the tokens before the first END.

    A sequence that never ended gets a START appended, so that it cannot be read as a formula.
    """
    return tokens[: tokens.index(END)] if END in tokens else [*tokens, START]


@torch.no_grad()
def write_texts(
    network: EquationNet,
    points: Tensor,
    sampler: TokenSampler = greedy,
    allowed: Mask | None = None,
) -> list[str]:
    """Return a single network's text for each set of `points` (sets, points, variables + 1)."""
    summaries = map(network.encode, points.split(sequences_that_fit(network, MAX_SEQUENCES)))
    batches = [decode(network, summary, sampler, allowed=allowed)[0] for summary in summaries]
    return [network.vocabulary.decode(until_end(row)) for row in torch.cat(batches).tolist()]


def bytes_per_sequence(network: EquationNet) -> int:
    """Return the peak memory that decoding needs for one sequence that fills the context."""
    shape = network.shape
    # A Set Transformer's summary also takes one key and one value per pooled vector and block.
    slots = shape.context + getattr(shape, "pooled", 0)
    return CACHE_COPIES * shape.blocks * slots * 2 * shape.width * torch.float32.itemsize


def free_gpu_bytes(device: torch.device) -> int | None:
    """Return the bytes that torch can still use on a GPU, or None on the CPU.

    On the CPU, batch sizes are fixed so that results are the same on every machine.
    """
    if device.type != "cuda":
        return None
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable


def sequences_that_fit(network: EquationNet, limit: int) -> int:
    """Return how many sequences, from 1 to `limit`, can be decoded together in free memory."""
    if (free := free_gpu_bytes(network.device)) is None:
        return limit
    return max(min(limit, int(FREE_MEMORY_FRACTION * free / bytes_per_sequence(network))), 1)
