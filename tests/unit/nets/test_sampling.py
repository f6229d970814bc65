"""The prefix grammar keeps sequences well formed, and stochastic beam search samples fairly."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch

from askfit.nets.equations.beam_search import PrefixGrammar, distinct_samples
from askfit.nets.equations.decoding import top_k, write_texts
from askfit.nets.layers import as_points
from askfit.nets.tokens import START
from askfit.nets.training import Run
from askfit.studies.srne.corpus import VOCABULARY, read_prefix
from askfit.studies.srne.pretraining import new_network
from support.networks import CPU, SMALL, equations, trained

CASES = equations("held_out", 40)
POINTS = as_points(CASES.x, CASES.y)
SHORT = new_network(SMALL.model.model_copy(update={"context": 4}), Run(0, CPU))
ALL_SHORT = [
    text
    for length in (1, 2, 3)
    for text in map(" ".join, itertools.product(VOCABULARY.words, repeat=length))
    if read_prefix(text)
]


def samples(network, count, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return distinct_samples(network, network.encode(POINTS[:1]), count, 1.0, generator)


def test_a_mask_makes_even_an_untrained_network_write_whole_trees():
    network = new_network(SMALL.model, Run(0, CPU))
    sampler = top_k(99, torch.Generator().manual_seed(0))
    assert not all(map(read_prefix, write_texts(network, POINTS, sampler)))
    assert all(
        map(read_prefix, write_texts(network, POINTS, sampler, PrefixGrammar(network).allowed))
    )


def test_a_mask_changes_nothing_that_was_well_formed():
    masked = write_texts(trained(), POINTS, allowed=PrefixGrammar(trained()).allowed)
    pairs = zip(write_texts(trained(), POINTS), masked, strict=True)
    unchanged = [unmasked == text for unmasked, text in pairs if read_prefix(unmasked)]
    assert unchanged and all(unchanged)


def test_enough_samples_are_every_expression_once():
    assert sorted(samples(SHORT, 1000)) == sorted(ALL_SHORT)


def test_samples_are_distinct_well_formed_and_repeatable():
    drawn = samples(trained(), 100)
    assert len(set(drawn)) == 100 and all(map(read_prefix, drawn))
    assert drawn == samples(trained(), 100) != samples(trained(), 100, seed=1)


@torch.no_grad()
def test_the_first_sample_follows_the_networks_distribution():
    logits, _ = SHORT.step(SHORT.encode(POINTS[:1]), torch.tensor([[START]]), [])
    expected = logits[0, 0, 2:].softmax(dim=0).numpy()
    firsts = Counter(samples(SHORT, 3, seed)[0].split()[0] for seed in range(500))
    fractions = np.array([firsts[word] for word in VOCABULARY.words]) / 500
    assert fractions == pytest.approx(expected, abs=0.04)
