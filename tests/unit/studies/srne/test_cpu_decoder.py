"""These tests compare the compiled CPU decoder with torch."""

import numpy as np
import pytest
import torch

from askfit.nets.equations.beam_search import PrefixGrammar
from askfit.nets.equations.decoding import decode
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.tokens import END, pack, tokenize
from askfit.studies.srne.evolution.cpu_decoder import CpuDecoder, suits_cpu
from support.networks import CPU, equations, trained

CASES = equations("evolution", 20)
POINTS = as_points(CASES.x, CASES.y)


def untrained(**changes):
    return EquationNet(trained().shape.model_copy(update=changes), trained().vocabulary)


def random_population(**changes):
    """Return a population in which all parameters differ, so that mixing any two up would show."""
    population = EquationNet.stack([untrained(**changes)] * 3)
    noise = torch.Generator().manual_seed(0)
    for weights in population.parameters():
        weights.normal_(std=0.4, generator=noise)
    return population


@pytest.mark.parametrize(("width", "heads", "blocks"), [(16, 2, 1), (24, 4, 3), (7, 1, 2)])
def test_its_logits_are_those_of_torch(width, heads, blocks):
    population = random_population(width=width, heads=heads, blocks=blocks)
    summary = population.encode(POINTS).tanh()
    packed = pack(tokenize(population.vocabulary, CASES.target.tolist()), CPU)
    real = packed.labels >= 0
    logits = CpuDecoder(population)(summary, packed._replace(labels=torch.zeros_like(real)))
    np.testing.assert_allclose(logits[:, real], population(summary, packed)[:, real], atol=2e-4)


def test_it_writes_what_torch_does_for_the_sets_that_it_is_asked_for():
    population = EquationNet.stack([trained(0), trained(1), trained(0)])
    summary, counts = population.encode(POINTS), torch.tensor([20, 0, 7])
    expected = decode(population, summary)
    assert len(expected[0].unique(dim=0)) > 2
    expected[1], expected[2, 7:] = END, END
    assert torch.equal(CpuDecoder(population).decode(summary, counts, None), expected)


def test_a_malformed_sequence_cuts_off_only_its_own_member():
    only_x = trained().with_weights({k: w.clone() for k, w in trained().state_dict().items()})
    only_x.head.bias[only_x.vocabulary.encode("x")] += 100
    population = EquationNet.stack([only_x, trained()])
    summary, counts = population.encode(POINTS), torch.tensor([20, 20])
    whole, cut = (
        CpuDecoder(population).decode(summary, counts, is_malformed)
        for is_malformed in (None, PrefixGrammar(population).is_malformed)
    )
    assert (whole[0] != END).all() and (cut[0, :, 2:] == END).all()
    assert torch.equal(cut[1], whole[1])


def test_other_networks_are_left_to_torch():
    assert suits_cpu(trained())
    assert not suits_cpu(untrained(layer_norm=False)) and not suits_cpu(untrained(width=256))
