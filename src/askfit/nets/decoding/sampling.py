"""Sampling expressions without replacement, by stochastic beam search (Kool et al., 2019)."""

import math

import torch
from torch import Tensor

from askfit.nets.decoding.grammar import PrefixGrammar
from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.equations.vocabulary import START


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
