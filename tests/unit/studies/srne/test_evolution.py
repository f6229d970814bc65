"""These tests cover breeding, the fitness function and whole trials of evolution."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.srne.evolution import cpu_decoder
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Population, breed, evolved_names
from askfit.studies.srne.evolution.trial import evolve
from askfit.studies.srne.settings import Selection
from askfit.studies.srne.tables import summarise_mechanism
from support.networks import SMALL, equations, trained
from support.oracle import plain_fitness

CASES = equations("evolution", 20)


def children_of(parents, **settings):
    population, children = EquationNet.stack(parents), EquationNet.stack(parents)
    breed(population, children, SMALL.evolve.model_copy(update=settings), seed=0)
    return population.state_dict(), children.state_dict(), evolved_names(population)


def test_mutation_moves_matrices_by_a_bounded_amount_and_nothing_else():
    parents, children, matrices = children_of([trained()] * 2, mutation_rate=1, crossover_rate=0)
    assert len(matrices) == 5 + 1 + 6 + 1  # the PointNet, the tokens, a block and the head
    for name in parents:
        moved = (children[name] - parents[name]).abs().max()
        assert 0.008 < moved < 0.01001 if name in matrices else moved == 0


def test_crossover_takes_the_first_half_of_the_rows_from_another_parent():
    parents, children, matrices = children_of(
        [trained(0), trained(1)], mutation_rate=0, crossover_rate=1
    )
    for name in matrices:
        half = parents[name].shape[1] // 2
        assert torch.equal(children[name][:, :half], parents[name].flip(0)[:, :half])
        assert torch.equal(children[name][:, half:], parents[name][:, half:])


@pytest.mark.parametrize("max_width", [cpu_decoder.MAX_WIDTH, 0], ids=["compiled", "torch"])
@pytest.mark.parametrize("seeds", [[0] * 6, [0, 0, 0, 0, 1, 1]], ids=["copies", "unrelated"])
def test_fast_fitness_gives_the_survivors_of_the_plain_loop(seeds, max_width, monkeypatch):
    monkeypatch.setattr(cpu_decoder, "MAX_WIDTH", max_width)
    scorers = Fitness(CASES, trained()), partial(plain_fitness, CASES)
    fast, plain = (Population.of([trained(seed) for seed in seeds], score) for score in scorers)
    for generation in range(1, 9):
        outcome = fast.advance(generation, scorers[0], SMALL.evolve, seed=0)
        assert outcome == plain.advance(generation, scorers[1], SMALL.evolve, seed=0)
        assert np.array_equal(fast.born, plain.born)
        np.testing.assert_allclose([fast.ce, fast.mse], [plain.ce, plain.mse], rtol=1e-4)
    assert fast.born.max() > 0
    np.testing.assert_allclose(scorers[0](fast.parents), [fast.ce, fast.mse], rtol=1e-4)


@pytest.mark.parametrize("max_width", [cpu_decoder.MAX_WIDTH, 0], ids=["compiled", "torch"])
def test_fitness_has_no_dropout(max_width, monkeypatch):
    monkeypatch.setattr(cpu_decoder, "MAX_WIDTH", max_width)
    fitness = Fitness(CASES, trained())
    assert trained().shape.dropout > 0
    ce, _ = fitness(EquationNet.stack([trained().with_weights(trained().state_dict()).train()] * 2))
    assert ce[0] == ce[1]


def trial(generations, resume=None, validation=CASES):
    """Return the weights of the best individual's output layer, and the history without times."""
    result = evolve([trained()] * 6, CASES, validation, SMALL.evolve, generations, 0, resume)
    return result.best.head.weight.tolist(), result.history.drop(columns="seconds")


def test_the_validation_set_takes_no_part_in_selection():
    (first, history), (second, _) = trial(8), trial(8, validation=equations("validation", 10))
    assert first == second
    assert history["ce"].is_monotonic_decreasing and history["ce"][8] < history["ce"][0]
    np.testing.assert_allclose(history["validation_ce"], history["ce"], rtol=1e-4)


@pytest.mark.parametrize(("before", "continues"), [(3, True), (6, True), (9, False)])
def test_a_finished_trial_is_continued_only_forward(tmp_path, caplog, before, continues):
    caplog.set_level("INFO")
    resume = ResumeFile(tmp_path / "state", "key", interval_seconds=1e9)
    trial(before, resume)
    (weights, history), (unbroken_weights, unbroken_history) = trial(6, resume), trial(6)
    assert weights == unbroken_weights and history.equals(unbroken_history)
    assert (f"Resuming after generation {before}" in caplog.text) == continues


def test_milestones_are_the_best_individuals_of_shorter_trials_and_survive_a_resume(tmp_path):
    resume = ResumeFile(tmp_path / "state", "key", interval_seconds=1e9)
    for generations in (4, 8):
        result = evolve(
            [trained()] * 6, CASES, CASES, SMALL.evolve, generations, 0, resume, [0, 3, 20]
        )
    kept, roster = result.kept, result.roster
    best = roster.query("role == 'champion'")
    assert best["generation"].tolist() == [0, 3, 8]
    for place, generation in best[["place", "generation"]].to_numpy():
        assert kept.head.weight[place].tolist() == trial(generation)[0]
    front = roster.query("role == 'front'")
    scores = Fitness(CASES, trained())(kept)
    np.testing.assert_allclose(scores.ce[front["place"]], front["ce"], rtol=1e-4)


def selected_by(selection, fresh_cases=None):
    """Return the history of a trial of five generations."""
    options = {"selection": selection, "fresh_cases": fresh_cases}
    return evolve([trained()] * 6, CASES, CASES, SMALL.evolve, 5, seed=0, **options).history


def test_a_bounded_error_lets_pareto_selection_run_in_every_generation():
    history = selected_by(Selection(always_pareto=True, bounded_error=True))[1:]
    assert history["pareto"].all() and history["mse"].between(0, 1).all()
    assert history["surviving"].sum() > 0


def test_fresh_equations_rescore_the_parents():
    history = selected_by(Selection(fresh_equations=True), equations("validation", 60))
    assert history["ce"].nunique() == 6 and not history["ce"].is_monotonic_decreasing


def test_the_mechanisms_rows_count_trials_and_leave_out_generation_zero():
    curves = [
        pd.DataFrame({"pareto": [False, True, ran], "surviving": [0, 0.2, 0.4]})
        for ran in (True, False)
    ]
    rows = summarise_mechanism({"srne_pareto": curves}).set_index("metric")
    assert rows["value"].to_dict() == pytest.approx(
        {"pareto_share": 0.75, "children_surviving": 0.3}
    )
    assert rows["n"].tolist() == [2, 2]


def test_ce_alone_never_selects_by_mse():
    history = selected_by(Selection(numeric=False))
    assert not history["pareto"].any() and history["ce"][5] < history["ce"][0]
