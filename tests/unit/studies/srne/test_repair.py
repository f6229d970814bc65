"""These tests cover the repaired method: its stream of equations, its loss and its protocols."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from askfit.expr.parser import parse
from askfit.expr.program import Functions
from askfit.nets.layers import as_points
from askfit.nets.training import Run
from askfit.studies.srne import repaired_evaluation as evaluation
from askfit.studies.srne import repaired_training as training
from askfit.studies.srne.corpus import BENCHMARKS, to_prefix
from askfit.studies.srne.pretraining import new_network
from askfit.studies.srne.repaired_training import (
    DualObjective,
    draw_stream,
    rewards,
    train_repaired,
)
from support.configs import load_config
from support.networks import CPU, SMALL, equations, overlap, trained

REPAIRED = load_config("paper").srne.repaired


def method(**changes):
    return SMALL.repaired.method.model_copy(update=changes)


@pytest.mark.parametrize("arm", ["repaired", *REPAIRED.variants])
def test_no_stream_has_a_benchmark_or_a_withheld_function(arm):
    settings = REPAIRED.method_of(arm).model_copy(update={"equations": 3000})
    withheld = [parse(form) for form in equations("novel", 50).form]
    assert overlap(draw_stream(settings, 3, withheld, 0), [*BENCHMARKS, *withheld]) == 0


def test_a_stream_would_have_them_if_they_were_not_kept_out(monkeypatch):
    settings = method(equations=30_000, longest=6, length_power=0, canonical=False)
    assert overlap(draw_stream(settings, 3, [], 0), BENCHMARKS) == 0
    monkeypatch.setattr(training, "BENCHMARKS", ())
    assert overlap(draw_stream(settings, 3, [], 0), BENCHMARKS) > 1  # as several expressions


def test_no_part_of_a_streams_equation_is_a_benchmark():
    settings = method(equations=20_000, longest=8, length_power=0, canonical=False)
    parts = {part for tree in draw_stream(settings, 3, [], 0) for part in tree.walk()}
    assert overlap(list(parts), BENCHMARKS) == 0


def test_each_function_has_one_expression_and_it_is_the_shortest():
    drawn = list(set(draw_stream(method(equations=1500, longest=5), 3, [], 0)))
    assert overlap(drawn, drawn) == len(drawn)
    texts = set(map(to_prefix, drawn))
    assert {"x", "pow x 2", "pow x 3"} <= texts and "mul x x" not in texts


def test_a_length_power_of_one_is_the_papers_generator():
    settings = method(equations=6000, longest=9, length_power=1, canonical=False)
    ours = Counter(map(to_prefix, draw_stream(settings, 3, [], 0)))
    papers = Counter(equations("train", 1000).target)
    for text, count in papers.most_common(5):
        assert ours[text] / ours.total() == pytest.approx(count / 1000, abs=0.03)


def test_rewards_are_bounded_and_rank_by_fit():
    y = np.array([-1.0, 1.0, np.nan])
    predicted = np.array([[-1, 1, 5], [-0.9, 1.1, 0], [1e200, 1e200, 0], [np.nan, 1, 0]])
    assert rewards(np.tile(y, (4, 1)), predicted) == pytest.approx([1, 0.5, 0, 0])


def test_the_numeric_gradient_alone_teaches_a_function():
    network = new_network(SMALL.model.model_copy(update={"context": 4}), Run(0, CPU))
    tree = parse("sin(x1)")
    objective = DualObjective(network, [tree], SMALL.corpus, method(numeric_samples=16))
    x = equations("held_out", 40).x[:4]
    y = Functions.of([tree] * 4)(x)
    optimizer, reward = torch.optim.Adam(network.parameters(), 0.01), []
    torch.manual_seed(0)
    for _ in range(40):
        loss = objective.numeric_loss(network.encode(as_points(x, y)), x, y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        reward.append(-loss.item())
    assert reward[0] < 0.2 and reward[-1] > 0.9


@pytest.mark.parametrize(("batch", "blank"), [(8, 1), (128, 2)])
def test_every_batch_teaches_the_prior(monkeypatch, batch, blank):
    network = new_network(SMALL.model, Run(0, CPU))
    objective = DualObjective(network, [parse("sin(x1)")], SMALL.corpus, method(numeric_weight=0))

    def count_blank_rows(network, summary, packed):
        return [(summary == 0).all(-1).all(0).sum()]

    monkeypatch.setattr(training, "cross_entropy", count_blank_rows)
    assert objective.batch_loss(np.arange(batch)) == blank


def test_sampling_is_paid_for_with_fewer_steps():
    both, form = method(epochs=0.02), method(epochs=0.02, numeric_weight=0, step_cost=1)
    steps = [
        train_repaired(m, SMALL.corpus, [], Run(0, CPU))[1]["step"].max() for m in (both, form)
    ]
    assert steps[0] < steps[1] and steps[0] * both.step_cost == pytest.approx(steps[1], abs=2)


def test_no_protocol_sees_the_truth_or_exceeds_its_samples(monkeypatch):
    drawn, draw = [], evaluation.distinct_samples
    monkeypatch.setattr(evaluation, "distinct_samples", lambda *a: drawn.append(a) or draw(*a))
    cases = equations("benchmark", 1)
    wrong = replace(cases, target=cases.target[::-1], form=cases.form[::-1])
    first, second = (
        evaluation.evaluate_repaired(trained(), {"benchmark": c}, 3, SMALL.repaired.sampling, 0)
        for c in (cases, wrong)
    )
    assert first["predicted"].tolist() == second["predicted"].tolist()
    assert drawn
    assert sum(call[2] for call in drawn) <= 2 * 2 * len(cases) * SMALL.repaired.sampling.samples
    assert sum(not call[1].any() for call in drawn) >= len(drawn) / 2  # those with no data
