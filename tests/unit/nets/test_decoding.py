"""Greedy decoding, sampling and beam search are compared with simple reference computations."""

import itertools
from dataclasses import replace

import pytest
import torch

from askfit.nets.equations.beam_search import distinct_candidates
from askfit.nets.equations.decoding import decode, nucleus, until_end, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.tokens import END, START
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.corpus import VOCABULARY, read_prefix
from askfit.studies.srne.evaluation import evaluate_greedy
from support.networks import equations, trained
from support.oracle import plain_decode

CASES = equations("held_out", 40)
POINTS = as_points(CASES.x, CASES.y)


def test_cached_decoding_equals_plain_decoding():
    assert write_texts(trained(), POINTS) == plain_decode(trained(), trained().encode(POINTS))


def test_members_decode_together_as_they_do_apart():
    members = [trained(0), trained(1), trained(0)]
    population = EquationNet.stack(members)
    apart = torch.cat([decode(member, member.encode(POINTS)) for member in members])
    assert torch.equal(decode(population, population.encode(POINTS)), apart)


def test_stopping_some_members_leaves_the_others_alone():
    population = EquationNet.stack([trained(0), trained(1), trained(0)])
    summary = population.encode(POINTS)
    cut = decode(population, summary, give_up=lambda _: torch.tensor([True, False, True]))
    assert torch.equal(cut[1], decode(population, summary)[1])
    assert (cut[[0, 2], :, 1:] == END).all()


def test_predictions_do_not_depend_on_the_target():
    wrong = replace(CASES, target=CASES.target[::-1], form=CASES.form[::-1])
    table = evaluate_greedy(trained(), {"right": CASES, "wrong": wrong}, 3).groupby("test_set")
    right, wrong = table.get_group("right"), table.get_group("wrong")
    assert right["predicted"].tolist() == wrong["predicted"].tolist()
    assert right["exact"].mean() > wrong["exact"].mean()


def test_a_sequence_that_never_ends_is_not_an_equation():
    tokens = trained().vocabulary.encode("sin x")
    assert read_prefix(trained().vocabulary.decode(until_end([*tokens, END, START])))
    assert read_prefix(trained().vocabulary.decode(until_end(tokens))) is None


def test_nucleus_sampling_keeps_only_the_most_probable_tokens():
    logits = torch.tensor([0.1, 0.5, 0.3, 0.1]).log().expand(1, 4000, 4)
    drawn = nucleus(0.7, torch.Generator().manual_seed(0))(logits)
    fractions = drawn.flatten().bincount(minlength=4) / 4000
    assert fractions.tolist() == pytest.approx([0, 0.625, 0.375, 0], abs=0.02)


def test_beam_search_finds_the_most_probable_short_equation_and_distinct_others():
    texts = (" ".join(w) for n in (1, 2, 3) for w in itertools.product(VOCABULARY.words, repeat=n))
    short = [text for text in texts if read_prefix(text)]
    results = distinct_candidates(trained(), POINTS[:12], 32, read_prefix)
    for case, candidates in enumerate(results):
        assert len(set(candidates)) == 32 and all(map(read_prefix, candidates))
        alternatives = [*candidates, *short]
        losses = Supervised(
            trained(), CASES[[case] * len(alternatives)], alternatives
        ).case_losses()
        assert losses[0] == pytest.approx(losses.min(), abs=1e-4)
        assert (losses[1:32] > losses[:31] - 1e-4).all()
