"""The equation network is causal, ignores the order of points, and works as a population."""

import numpy as np
import pytest
import torch

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.tokens import END, PADDING, START, pack
from askfit.nets.training import Run, make_optimizer, optimizer_step
from askfit.studies.common.supervised import Supervised
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.regressors import new_symbolicgpt, skeleton_objective
from askfit.studies.srne.corpus import VOCABULARY
from support.networks import CPU, equations, trained
from support.oracle import plain_cross_entropy

CASES = equations("held_out", 40)
POINTS = as_points(CASES.x, CASES.y)


def logits(network, sequences):
    with torch.no_grad():
        return network(network.encode(POINTS[: len(sequences)]), pack(sequences, CPU))


def test_labels_are_the_inputs_shifted_by_one():
    packed = pack([[5], [2, 3, 4, 6], [7]], CPU)
    assert packed.tokens.tolist() == [[START, 2, 3, 4, 6], [START, 5, START, 7, START]]
    assert packed.labels.tolist() == [[2, 3, 4, 6, END], [5, END, 7, END, PADDING]]
    assert packed.owner.tolist()[1][:4] == [0, 0, 2, 2]


@pytest.mark.parametrize("position", range(5))
def test_the_decoder_cannot_see_the_token_that_it_predicts(position):
    target = [2, 3, 9, 5, 9]
    other = target[:position] + [7] * (5 - position)
    before, after = (logits(trained(), [sequence])[0, 0] for sequence in (target, other))
    assert torch.equal(before[: position + 1], after[: position + 1])
    assert not torch.allclose(before[position + 1], after[position + 1])


def test_sequences_that_share_a_row_cannot_see_each_other():
    before, after = (logits(trained(), [[2] * 5, [first], [6]])[0, 1] for first in (5, 7))
    assert torch.equal(before[2:4], after[2:4])


def test_packing_gives_the_loss_of_plain_padding():
    plain = plain_cross_entropy(trained(), trained().encode(POINTS), CASES.target)
    assert Supervised(trained(), CASES).mean_loss(16) == pytest.approx(plain, rel=1e-5)


def test_shuffling_which_points_go_with_which_equation_raises_the_loss():
    objective = Supervised(trained(), equations("held_out", 200))
    matched = objective.mean_loss(64)
    objective.points = objective.points.roll(1, dims=0)
    assert objective.mean_loss(64) > matched + 0.3


def test_the_order_of_points_does_not_matter():
    torch.testing.assert_close(trained().encode(POINTS), trained().encode(POINTS.flip(1)))


def test_a_point_with_no_finite_response_is_masked():
    y = CASES.y.copy()
    y[:, 0], y[:, 1] = np.nan, np.inf
    masked, dropped = as_points(CASES.x, y), as_points(CASES.x[:, 2:], y[:, 2:])
    torch.testing.assert_close(trained().encode(masked), trained().encode(dropped))
    assert as_points(CASES.x, y * np.nan).isfinite().all()


def test_a_population_computes_what_its_members_do():
    members, sequences = [trained(0), trained(1)], [[2, 9, 9], [5, 9]]
    together = logits(EquationNet.stack(members), sequences)
    apart = torch.cat([logits(member, sequences) for member in members])
    torch.testing.assert_close(together, apart, rtol=1e-4, atol=1e-4)


def test_a_checkpoint_describes_itself(tmp_path):
    trained().save(tmp_path / "n", {})
    loaded = EquationNet.load(tmp_path / "n", CPU)
    assert loaded.vocabulary == VOCABULARY
    assert torch.equal(logits(loaded, [[5, 9]]), logits(trained(), [[5, 9]]))


@pytest.mark.parametrize("study", ["quosr", "srne"])
def test_paper_size_networks_have_30_million_parameters_and_learn(paper, study):
    if study == "quosr":
        network, settings = new_symbolicgpt(paper.quosr.model, Run(0, CPU)), paper.quosr.pretrain
        objective = skeleton_objective(network, held_out_rows(paper.quosr.corpus, 0, "test", 8))
    else:
        network, settings = EquationNet(paper.srne.model, VOCABULARY), paper.srne.pretrain
        objective = Supervised(network, CASES)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(30.5e6, rel=0.005)
    head = network.head.weight.detach().clone()
    loss = optimizer_step(
        network, make_optimizer(network, settings), objective.batch_loss(np.arange(8)), 1
    )
    assert loss.isfinite() and not torch.equal(head, network.head.weight)
