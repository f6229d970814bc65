"""These slow, plain versions of decoding and fitness are the reference for the fast ones.

They handle one network at a time, pad every sequence to the same length, and cache nothing.
"""

import numpy as np
import torch
from torch.nn import functional

from askfit.expr.program import evaluate
from askfit.nets.layers import as_points
from askfit.nets.tokens import END, PADDING, START, Packed
from askfit.studies.common import metrics
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.evolution.fitness import Scores


def plain_logits(network, summary, tokens):
    """Return the teacher-forced logits for `tokens`, (sets, length), with one sequence a row."""
    sets, length = tokens.shape
    positions = torch.arange(length).expand(sets, length)
    owner = torch.arange(sets)[:, None].expand(sets, length)
    return network(summary, Packed(tokens, None, positions, owner))[0]


@torch.no_grad()
def plain_decode(network, summary):
    """Decode greedily, running the whole prefix again for each token.

    Returns a text for each set of points, or None where the sequence did not end in time.
    """
    tokens = torch.full((summary.shape[1], 1), START)
    while tokens.shape[1] <= network.shape.context and not (tokens == END).any(dim=1).all():
        next_tokens = plain_logits(network, summary, tokens)[:, -1].argmax(dim=-1)
        tokens = torch.cat([tokens, next_tokens[:, None]], dim=1)
    return [
        network.vocabulary.decode(row[1 : row.index(END)]) if END in row else None
        for row in tokens.tolist()
    ]


@torch.no_grad()
def plain_cross_entropy(network, summary, targets):
    """Return the mean cross-entropy of the `targets`, in nats a token, end tokens included."""
    sequences = [network.vocabulary.encode(target) for target in targets]
    longest = max(map(len, sequences))
    tokens = [[START, *s] + [END] * (longest - len(s)) for s in sequences]
    labels = [[*s, END] + [PADDING] * (longest - len(s)) for s in sequences]
    logits = plain_logits(network, summary, torch.tensor(tokens))
    return functional.cross_entropy(logits.flatten(0, 1), torch.tensor(labels).flatten()).item()


@torch.no_grad()
def plain_fitness(cases, population):
    """Return the `Scores` that `Fitness` should give to a population on these cases."""
    ce, mse = [], []
    for index in range(population.members):
        network = population.subset(index)
        summary = network.encode(as_points(cases.x, cases.y))
        ce.append(plain_cross_entropy(network, summary, cases.target))
        trees = [read_prefix(text or "") for text in plain_decode(network, summary)]
        per_case = [
            np.inf if tree is None else metrics.mse(y, evaluate(tree, x))
            for tree, x, y in zip(trees, cases.x, cases.y, strict=True)
        ]
        mse.append(sum(per_case) / len(per_case))
    return Scores(np.array(ce), np.array(mse))
