"""Which tokens can come next in a prefix expression.

Beam search for the likeliest formulas that really differ.

Sampling expressions without replacement, by stochastic beam search (Kool et al., 2019).
"""

import heapq
import math
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from askfit.expr.operators import OPERATORS
from askfit.nets.equations.decoding import sequences_that_fit
from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.tokens import END, START


class PrefixGrammar:
    """Counts a sequence's missing subtrees, in one network's vocabulary and context."""

    def __init__(self, network: EquationNet) -> None:
        vocabulary = network.vocabulary
        words = (vocabulary.decode([token]) for token in range(len(vocabulary)))
        arities = [OPERATORS[word].arity if word in OPERATORS else 0 for word in words]
        self.arities = torch.tensor(arities, device=network.device)
        self.longest = network.shape.context - 1  # the end token needs a place too

    def owed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (...): how many subtrees are still missing."""
        return 1 + (self.arities[tokens] - 1).sum(dim=-1)

    def allowed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (..., vocabulary): the tokens after which a tree can end in time."""
        owed = self.owed(tokens)
        allowed = owed[..., None] + self.arities <= self.longest - tokens.shape[-1]
        allowed &= owed[..., None] > 0
        allowed[..., START], allowed[..., END] = False, owed <= 0
        return allowed

    def is_malformed(self, tokens: Tensor) -> Tensor:
        """(..., length) to (...): whether these can no longer be the start of exactly one tree."""
        ended = tokens == END
        change = (self.arities[tokens] - 1).masked_fill(ended, 0)
        owed_before = 1 + change.cumsum(dim=-1) - change
        return ((ended != (owed_before == 0)) | (tokens == START)).any(dim=-1)


# What a text means, or None if it is not a formula. Texts of one meaning count once.
Meaning = Callable[[str], Hashable | None]

CPU_ROWS, GPU_ROWS = 256, 4096  # the most searched together; the CPU's fit in its caches


def distinct_candidates(
    network: EquationNet, points: Tensor, count: int, meaning: Meaning
) -> list[list[str]]:
    """For each set of points, up to `count` texts, likeliest first."""
    rows = sequences_that_fit(network, GPU_ROWS if network.device.type == "cuda" else CPU_ROWS)
    sets = max(rows // count, 1)
    return [
        texts for part in points.split(sets) for texts in _search(network, part, count, meaning)
    ]


class _Finished:
    """The likeliest text of each meaning, for one set of points."""

    def __init__(self, count: int, meaning: Meaning) -> None:
        self.count, self.meaning = count, meaning
        self.found: dict[Hashable, tuple[float, str]] = {}

    def offer(self, score: float, text: str) -> None:
        if (key := self.meaning(text)) is not None:
            self.found[key] = max(self.found.get(key, (score, text)), (score, text))

    def best(self) -> list[tuple[float, str]]:
        return heapq.nlargest(self.count, self.found.values())

    def bar(self) -> float:
        """The score that a new text has to beat."""
        return self.best()[-1][0] if len(self.found) >= self.count else -math.inf


@torch.no_grad()
def _search(network: EquationNet, points: Tensor, count: int, meaning: Meaning) -> list[list[str]]:
    device, words = network.device, len(network.vocabulary)
    finished = [_Finished(count, meaning) for _ in points]
    searching = finished
    summary = network.encode(points)  # (1, sets * beams, width), with one beam to begin with
    scores = torch.zeros(len(points), 1, device=device)  # (sets, beams)
    texts = torch.full((len(points), 1), START, device=device)  # (sets * beams, length)
    cache: Cache = []
    for _ in range(network.shape.context):
        logits, cache = network.step(summary, texts[None, :, -1], cache)
        sets, beams = scores.shape
        totals = scores[..., None] + logits.log_softmax(dim=-1).view(sets, beams, words)
        ending = totals[..., END].clone()
        totals[..., [START, END]] = -math.inf
        scores, choice = totals.flatten(1).topk(min(count, beams * (words - 2)), dim=1)

        # A text ends where its ending would have made the beam.
        ends = (ending >= scores[:, -1:]).flatten().nonzero()[:, 0]
        ended = zip(
            ends.tolist(), ending.flatten()[ends].tolist(), texts[ends, 1:].tolist(), strict=True
        )
        for row, score, tokens in ended:
            searching[row // beams].offer(score, network.vocabulary.decode(tokens))

        # Scores only fall, so a set is done once its best beam is under the bar.
        leaders = scores[:, 0].tolist()
        going = [index for index, found in enumerate(searching) if leaders[index] > found.bar()]
        if not going:
            break
        searching = [searching[index] for index in going]
        scores, choice = scores[going], choice[going]
        source = (torch.tensor(going, device=device)[:, None] * beams + choice // words).flatten()
        texts = torch.cat([texts[source], (choice % words).view(-1, 1)], dim=1)
        summary, cache = summary[:, source], [past.index_select(1, source) for past in cache]
    return [[text for _, text in found.best()] for found in finished]


@torch.no_grad()
def distinct_samples(
    network: EquationNet,
    summary: Tensor,
    count: int,
    temperature: float,
    generator: torch.Generator,
) -> list[str]:
    """`count` different expressions for one set of points, in the order drawn.

    Each prefix has a key: the largest Gumbel-perturbed log-probability of any expression that it
    starts. The prefixes with the top keys lead to the top expressions, which are such a sample.
    """
    device, grammar = network.device, PrefixGrammar(network)
    tokens = torch.full((1, 1), START, device=device)  # (prefixes, length)
    scores = keys = torch.zeros(1, dtype=torch.float64, device=device)
    finished: list[list[int]] = []
    finished_keys = keys[:0]
    cache: Cache = []
    while len(tokens):
        each = summary.expand(-1, len(tokens), *summary.shape[2:])
        logits, cache = network.step(each, tokens[None, :, -1], cache)
        logits = logits[0].double().masked_fill(~grammar.allowed(tokens[:, 1:]), -math.inf)
        scores = scores[:, None] + (logits / temperature).log_softmax(dim=-1)
        pool = torch.cat([_child_keys(keys, scores, generator).flatten(), finished_keys])
        top = pool.topk(min(count, int(pool.isfinite().sum()))).indices
        child, kept = top[top < scores.numel()], top[top >= scores.numel()]

        parent, word = child // scores.shape[1], child % scores.shape[1]
        tokens = torch.cat([tokens[parent], word[:, None]], dim=1)
        done = grammar.owed(tokens[:, 1:]) == 0
        finished = [finished[index] for index in (kept - scores.numel()).tolist()]
        finished += tokens[done, 1:].tolist()
        finished_keys = pool[torch.cat([kept, child[done]])]
        tokens, keys, scores = tokens[~done], pool[child[~done]], scores.flatten()[child[~done]]
        cache = [past.index_select(1, parent[~done]) for past in cache]
    order = finished_keys.argsort(descending=True).tolist()
    return [network.vocabulary.decode(finished[index]) for index in order]


def _child_keys(keys: Tensor, scores: Tensor, generator: torch.Generator) -> Tensor:
    """Gumbels around `scores`: (prefixes, words), given that each row's largest is its key."""
    free = scores - torch.empty_like(scores).exponential_(generator=generator).log()
    excess = torch.log(-torch.expm1(free - free.amax(dim=1, keepdim=True))) - free
    return -torch.logaddexp(-keys[:, None], excess)
