"""The network of NeSymReS encodes its inputs, decodes consistently and can be trained."""

import numpy as np
import pytest
import torch

from askfit.nets.equations.set_transformer import (
    SetTransformerNet,
    half_precision_bits,
    new_nesymres,
)
from askfit.nets.tokens import START, pack
from askfit.nets.training import Run
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.regressors import skeleton_objective
from support.networks import CPU


def test_numbers_enter_as_their_half_precision_bits():
    bits = "".join("01"[bit > 0] for bit in half_precision_bits(torch.tensor([1.0, -2.5])).tolist())
    assert bits == "0011110000000000" + "1100000100000000"


def test_decoding_step_by_step_gives_the_teacher_forced_logits(tiny, tmp_path):
    new_nesymres(tiny.quosr.nesymres.model, Run(0, CPU)).save(tmp_path / "n", {})
    network, points = SetTransformerNet.load(tmp_path / "n", CPU), torch.randn(1, 30, 2)
    summary, cache, steps = network.encode(points), [], []
    torch.testing.assert_close(summary, network.encode(points.flip(1)))
    for token in [START, 2, 10, 11]:
        logits, cache = network.step(summary, torch.tensor([[token]]), cache)
        steps.append(logits[0, 0])
    torch.testing.assert_close(torch.stack(steps), network(summary, pack([[2, 10, 11]], CPU))[0, 0])


def test_a_paper_size_step_reaches_the_encoder(paper):
    network = new_nesymres(paper.quosr.nesymres.model, Run(0, CPU))
    rows = held_out_rows(paper.quosr.corpus, 0, "test", 4)
    loss = skeleton_objective(network, rows).batch_loss(np.arange(4))
    loss.backward()
    assert loss.item() == pytest.approx(np.log(len(network.vocabulary)), rel=0.2)
    assert network.encoder.lift.weight.grad.any()
