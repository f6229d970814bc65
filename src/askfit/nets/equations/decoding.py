"""How many sequences to decode at once.

Free-running decoding. Nothing here is ever given a target: only a summary of the points.
"""

from collections.abc import Callable
from typing import Protocol, Self

import torch
from torch import Tensor

from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.settings import Network
from askfit.nets.tokens import END, START

# A step holds the cache, its extension, and that again in the beams' new order. The fourth is for
# attention's products, and for what the allocator cannot reuse as the cache grows.
CACHE_COPIES = 4
SHARE_OF_FREE_MEMORY = 0.7


def bytes_per_sequence(network: EquationNet) -> int:
    """The most that decoding holds for one sequence, if it runs to the end of the context."""
    shape = network.shape
    slots = shape.context + getattr(shape, "pooled", 0)  # a Set Transformer's summary is read alike
    return CACHE_COPIES * shape.blocks * slots * 2 * shape.width * torch.float32.itemsize


def free_gpu_bytes(device: torch.device) -> int | None:
    """None on the CPU, where batches are fixed so that results are the same on every machine."""
    if device.type != "cuda":
        return None
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable


def sequences_that_fit(network: EquationNet, most: int) -> int:
    """How many of `most` sequences can be decoded together in the GPU's free memory."""
    if (free := free_gpu_bytes(network.device)) is None:
        return most
    return max(min(most, int(SHARE_OF_FREE_MEMORY * free / bytes_per_sequence(network))), 1)


TokenSampler = Callable[[Tensor], Tensor]  # logits (..., vocabulary) to tokens (...)
Judge = Callable[[Tensor], Tensor]  # tokens so far (members, sets, length) to (members,) bool
Mask = Callable[[Tensor], Tensor]  # tokens so far (..., length) to (..., vocabulary) bool

# Asking which rows have ended stalls a GPU. It is asked often at first, when most sequences end.
MIN_STEPS_BETWEEN_CHECKS, MAX_STEPS_BETWEEN_CHECKS = 3, 8


class Decoder(Protocol):
    """What `decode` needs of a population of networks. `EquationNet` describes each part."""

    @property
    def shape(self) -> Network: ...

    def step(self, summary: Tensor, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]: ...

    def subset(self, index: Tensor) -> Self: ...


def greedy(logits: Tensor) -> Tensor:
    """The likeliest token: (..., vocabulary) to (...)."""
    return logits.argmax(dim=-1)


def nucleus(mass: float, generator: torch.Generator) -> TokenSampler:
    """Sample from the fewest tokens that hold `mass` of the probability."""

    def choose(logits: Tensor) -> Tensor:
        chances, tokens = logits.softmax(dim=-1).sort(dim=-1, descending=True)
        chances = chances * (chances.cumsum(dim=-1) - chances < mass)
        return _draw(tokens, chances, generator)

    return choose


def top_k(count: int, generator: torch.Generator | None = None) -> TokenSampler:
    """Sample from the `count` likeliest tokens."""

    def choose(logits: Tensor) -> Tensor:
        logits, tokens = logits.float().topk(min(count, logits.shape[-1]))
        return _draw(tokens, logits.softmax(dim=-1), generator)

    return choose


def _draw(tokens: Tensor, chances: Tensor, generator: torch.Generator | None) -> Tensor:
    drawn = torch.multinomial(chances.flatten(0, -2), 1, generator=generator)
    return tokens.gather(-1, drawn.view(*tokens.shape[:-1], 1))[..., 0]


@torch.no_grad()
def decode(
    network: Decoder,
    summary: Tensor,
    choose: TokenSampler = greedy,
    give_up: Judge | None = None,
    allowed: Mask | None = None,
) -> Tensor:
    """Tokens (members, sets, context), filled with END from each sequence's end onward.

    A member that `give_up` picks out has all its sequences cut off where they are.
    """
    members, sets = summary.shape[:2]
    device = summary.device
    written = torch.full((members, sets, network.shape.context), END, device=device)
    # Which members, and which of each one's sets, are still being decoded.
    member = torch.arange(members, device=device)[:, None]
    rows = torch.arange(sets, device=device).expand(members, sets)
    tokens = torch.full((members, sets), START, device=device)
    cache: Cache = []
    next_check = MIN_STEPS_BETWEEN_CHECKS
    for position in range(network.shape.context):
        logits, cache = network.step(summary, tokens, cache)
        if allowed:
            logits = logits.masked_fill(~allowed(written[member, rows, :position]), -torch.inf)
        tokens = choose(logits).masked_fill(tokens == END, END)
        written[member, rows, position] = tokens
        if device.type == "cuda" and position + 1 < next_check:
            continue
        next_check += min(max(next_check // 3, MIN_STEPS_BETWEEN_CHECKS), MAX_STEPS_BETWEEN_CHECKS)
        if give_up:
            tokens = tokens.masked_fill(give_up(written[..., : position + 1])[member], END)
        still_open = (tokens != END).sum(dim=1)
        busy, most_open = still_open.nonzero(), int(still_open.max())
        if most_open == 0:
            break
        if 2 * len(busy) <= len(member):  # copying weights pays only when many members are done
            network, member = network.subset(busy[:, 0]), member[busy[:, 0]]
        elif most_open < rows.shape[1]:
            busy = torch.arange(len(member), device=device)[:, None]
        else:
            continue
        keep = busy, (tokens[busy[:, 0]] == END).byte().argsort(stable=True)[:, :most_open]
        rows, tokens, summary = rows[keep], tokens[keep], summary[keep]
        cache = [past[keep] for past in cache]
    return written


def until_end(tokens: list[int]) -> list[int]:
    """A sequence that never ended gets a START appended, so that it cannot pass for a formula."""
    return tokens[: tokens.index(END)] if END in tokens else [*tokens, START]


@torch.no_grad()
def write_texts(
    network: EquationNet, points: Tensor, choose: TokenSampler = greedy, allowed: Mask | None = None
) -> list[str]:
    """One text for each set of points, from a single network."""
    summaries = map(network.encode, points.split(sequences_that_fit(network, 256)))
    written = [decode(network, summary, choose, allowed=allowed)[0] for summary in summaries]
    return [network.vocabulary.decode(until_end(row)) for row in torch.cat(written).tolist()]
