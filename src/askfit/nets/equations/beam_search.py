"""Generate many distinct equations for a set of points.

`distinct_candidates` finds the most probable ones by beam search. `distinct_samples` draws them
without replacement, by stochastic beam search (Kool et al., 2019). `PrefixGrammar` constrains
decoding to the tokens that lead to a complete expression in prefix notation.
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

# No more beams than this are searched together. The CPU's number is chosen to fit in its caches.
MAX_CPU_BEAMS, MAX_GPU_BEAMS = 256, 4096

# This maps a text to a key that equivalent texts share, or to None if the text is not a formula.
TextKey = Callable[[str], Hashable | None]


class PrefixGrammar:
    """This grammar knows which token sequences are prefix expressions that fit a network's context.

    An empty sequence lacks one subtree. Each token supplies one, and requires as many more as it
    has arguments. The expression is complete when none is missing. The methods take sequences of
    shape (..., length), without the START token.
    """

    def __init__(self, network: EquationNet) -> None:
        vocabulary = network.vocabulary
        words = (vocabulary.decode([token]) for token in range(len(vocabulary)))
        arities = [OPERATORS[word].arity if word in OPERATORS else 0 for word in words]
        self.arities = torch.tensor(arities, device=network.device)
        self.max_length = network.shape.context - 1  # The END token needs a position too.

    def missing_subtrees(self, tokens: Tensor) -> Tensor:
        """Return how many subtrees each sequence still lacks, with shape (...)."""
        return 1 + (self.arities[tokens] - 1).sum(dim=-1)

    def allowed(self, tokens: Tensor) -> Tensor:
        """Return which tokens may come next, as booleans of shape (..., vocabulary).

        A token is allowed if the expression can still be completed within the context. A complete
        expression allows only END.
        """
        missing = self.missing_subtrees(tokens)
        allowed = missing[..., None] + self.arities <= self.max_length - tokens.shape[-1]
        allowed &= missing[..., None] > 0
        allowed[..., START], allowed[..., END] = False, missing <= 0
        return allowed

    def is_malformed(self, tokens: Tensor) -> Tensor:
        """Return whether each sequence can no longer become exactly one expression, shape (...)."""
        ended = tokens == END
        change = (self.arities[tokens] - 1).masked_fill(ended, 0)
        missing_before = 1 + change.cumsum(dim=-1) - change
        return ((ended != (missing_before == 0)) | (tokens == START)).any(dim=-1)


def distinct_candidates(
    network: EquationNet, points: Tensor, count: int, key_of: TextKey
) -> list[list[str]]:
    """Return up to `count` texts for each set of points, most probable first.

    `points` has shape (sets, points, variables + 1), and `count` is also the beam width. Of texts
    with the same key, only the most probable is kept. Texts whose key is None are dropped.
    """
    max_beams = MAX_GPU_BEAMS if network.device.type == "cuda" else MAX_CPU_BEAMS
    batches = points.split(max(sequences_that_fit(network, max_beams) // count, 1))
    return [texts for batch in batches for texts in _search(network, batch, count, key_of)]


class _FinishedTexts:
    """This keeps the most probable finished text for each key, for one set of points."""

    def __init__(self, count: int, key_of: TextKey) -> None:
        self.count, self.key_of = count, key_of
        self.by_key: dict[Hashable, tuple[float, str]] = {}

    def add(self, score: float, text: str) -> None:
        """Record a text with its log-probability, unless an equivalent text scored higher."""
        if (key := self.key_of(text)) is not None:
            self.by_key[key] = max(self.by_key.get(key, (score, text)), (score, text))

    def best(self) -> list[tuple[float, str]]:
        """Return the `count` best (score, text) pairs, best first."""
        return heapq.nlargest(self.count, self.by_key.values())

    def threshold(self) -> float:
        """Return the score that a new text must beat to be among the best."""
        return self.best()[-1][0] if len(self.by_key) >= self.count else -math.inf


@torch.no_grad()
def _search(network: EquationNet, points: Tensor, count: int, key_of: TextKey) -> list[list[str]]:
    """Run the beam search for one batch of sets of points. Scores are log-probabilities."""
    device, n_tokens = network.device, len(network.vocabulary)
    finished = [_FinishedTexts(count, key_of) for _ in points]
    searching = finished
    summary = network.encode(points)  # (1, sets * beams, width), with one beam to begin with
    scores = torch.zeros(len(points), 1, device=device)  # (sets, beams)
    texts = torch.full((len(points), 1), START, device=device)  # (sets * beams, length)
    cache: Cache = []
    for _ in range(network.shape.context):
        logits, cache = network.step(summary, texts[None, :, -1], cache)
        sets, beams = scores.shape
        totals = scores[..., None] + logits.log_softmax(dim=-1).view(sets, beams, n_tokens)
        end_scores = totals[..., END].clone()
        totals[..., [START, END]] = -math.inf
        scores, choice = totals.flatten(1).topk(min(count, beams * (n_tokens - 2)), dim=1)

        # A text is finished if, with END appended, it scores at least as well as the worst beam.
        ends = (end_scores >= scores[:, -1:]).flatten().nonzero()[:, 0]
        final_scores, final_tokens = end_scores.flatten()[ends].tolist(), texts[ends, 1:].tolist()
        for row, score, tokens in zip(ends.tolist(), final_scores, final_tokens, strict=True):
            searching[row // beams].add(score, network.vocabulary.decode(tokens))

        # Scores only fall, so a set is done once its best beam is below the threshold.
        top_scores = scores[:, 0].tolist()
        remaining = [i for i in range(sets) if top_scores[i] > searching[i].threshold()]
        if not remaining:
            break
        searching = [searching[index] for index in remaining]
        scores, choice = scores[remaining], choice[remaining]
        first_row = torch.tensor(remaining, device=device)[:, None] * beams
        parent = (first_row + choice // n_tokens).flatten()  # the row that each new beam extends
        texts = torch.cat([texts[parent], (choice % n_tokens).view(-1, 1)], dim=1)
        summary, cache = summary[:, parent], [past.index_select(1, parent) for past in cache]
    return [[text for _, text in results.best()] for results in finished]


@torch.no_grad()
def distinct_samples(
    network: EquationNet,
    summary: Tensor,
    count: int,
    temperature: float,
    generator: torch.Generator,
) -> list[str]:
    """Sample up to `count` prefix expressions without replacement, and return them in drawn order.

    `summary` encodes one set of points, and the logits are divided by `temperature`.

    If Gumbel noise is added to every expression's log-probability, the `count` largest results are
    such a sample. Each prefix gets a key, which is the largest result of any expression that starts
    with it. A beam search on those keys therefore finds the sample exactly.
    """
    device, grammar = network.device, PrefixGrammar(network)
    tokens = torch.full((1, 1), START, device=device)  # (prefixes, length)
    scores = keys = torch.zeros(1, dtype=torch.float64, device=device)
    finished: list[list[int]] = []
    finished_keys = keys[:0]
    cache: Cache = []
    while len(tokens):
        summaries = summary.expand(-1, len(tokens), *summary.shape[2:])
        logits, cache = network.step(summaries, tokens[None, :, -1], cache)
        logits = logits[0].double().masked_fill(~grammar.allowed(tokens[:, 1:]), -math.inf)
        scores = scores[:, None] + (logits / temperature).log_softmax(dim=-1)
        # The extended prefixes compete with the finished expressions for the `count` places.
        pool = torch.cat([_child_keys(keys, scores, generator).flatten(), finished_keys])
        top = pool.topk(min(count, int(pool.isfinite().sum()))).indices
        child, kept = top[top < scores.numel()], top[top >= scores.numel()]

        parent, word = child // scores.shape[1], child % scores.shape[1]
        tokens = torch.cat([tokens[parent], word[:, None]], dim=1)
        done = grammar.missing_subtrees(tokens[:, 1:]) == 0
        finished = [finished[index] for index in (kept - scores.numel()).tolist()]
        finished += tokens[done, 1:].tolist()
        finished_keys = pool[torch.cat([kept, child[done]])]
        tokens, keys, scores = tokens[~done], pool[child[~done]], scores.flatten()[child[~done]]
        cache = [past.index_select(1, parent[~done]) for past in cache]
    order = finished_keys.argsort(descending=True).tolist()
    return [network.vocabulary.decode(finished[index]) for index in order]


def _child_keys(keys: Tensor, scores: Tensor, generator: torch.Generator) -> Tensor:
    """Draw the keys of every prefix's extensions, whose log-probabilities are `scores`.

    `scores` and the result have shape (prefixes, vocabulary). The keys are Gumbel variables,
    conditioned so that the largest in each row equals that prefix's entry in `keys`.
    """
    gumbel = scores - torch.empty_like(scores).exponential_(generator=generator).log()
    excess = torch.log(-torch.expm1(gumbel - gumbel.amax(dim=1, keepdim=True))) - gumbel
    return -torch.logaddexp(-keys[:, None], excess)
