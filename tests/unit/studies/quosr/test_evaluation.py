"""These tests cover scoring SymbolicGPT, NeSymReS and the control regressors."""

from dataclasses import replace

import numpy as np
import pytest

from askfit.nets.equations.set_transformer import new_nesymres
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.evaluation import evaluate_nesymres, evaluate_symbolicgpt
from askfit.studies.quosr.library import evaluate_controls
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.quosr.tables import mark_seen
from support.networks import CPU


def lines_and_parabolas(count, seed):
    rng = np.random.default_rng(seed)
    forms = ["C*x1+C", "C*x1**2+C"] * (count // 2)
    x, x_score = rng.uniform(-3, 3, (count, 30, 1)), rng.uniform(3, 5, (count, 30, 1))
    return Corpus.of(forms, forms, x, rng.uniform(1, 2, (count, 2)), x_score)


CASES = lines_and_parabolas(40, seed=1)


@pytest.fixture(scope="module")
def score(tiny):
    settings = tiny.quosr
    network = new_symbolicgpt(settings.model.model_copy(update={"width": 16}), Run(0, CPU))
    data = lines_and_parabolas(400, seed=0), lines_and_parabolas(20, seed=2)
    train_regressor(network, *data, settings.pretrain, Run(0, CPU))
    return lambda cases, **control: evaluate_symbolicgpt(
        network, cases, settings.test, 0, **control
    )


def means(table):
    return table.groupby("protocol")[["solved", "r2", "skeleton_match"]].mean()


def test_a_network_that_knows_the_skeletons_solves_them(score):
    assert (means(score(CASES)) > 0.95).all(axis=None)


def test_shuffled_inputs_leave_only_guessing_and_fitting(score):
    control = score(CASES, shuffled=True).query("protocol == 'paper'")
    assert 0.25 < control["skeleton_match"].mean() < 0.75
    assert control["solved"].tolist() == control["skeleton_match"].tolist()


def test_the_search_keeps_the_candidate_that_fits_the_cases_own_points(score, monkeypatch):
    # A confident network's runners-up depend on rounding, so they are fixed here.
    def both(network, points, count, canonical):
        return [["C*x1+C", "C*x1**2+C"]] * len(points)

    monkeypatch.setattr("askfit.studies.quosr.evaluation.distinct_candidates", both)
    assert (means(score(CASES, shuffled=True)).loc["tuned"] > 0.999).all()


def test_neither_the_target_nor_the_scoring_points_reach_the_prediction(score):
    wrong = replace(CASES, target=CASES.target[::-1], form=CASES.form[::-1], x_score=-CASES.x_score)
    original, altered = score(CASES), score(wrong)
    assert original["predicted"].equals(altered["predicted"])
    assert np.array_equal(
        np.concatenate(original["constants"]), np.concatenate(altered["constants"])
    )
    assert means(altered)["solved"].max() < 0.05


def test_a_case_with_no_responses_stays_in_the_table_as_a_failure(score):
    table = score(replace(CASES, y=CASES.y * np.nan))
    assert len(table) == 80 and not table["solved"].any()


def test_seen_means_the_same_skeleton_in_any_equivalent_form(score):
    table = mark_seen(score(CASES[:2]), ["C+x1*C"])
    assert table["seen"].tolist() == [True, False] * 2


def test_nesymres_learns_to_tell_the_skeletons_apart(tiny):
    network = new_nesymres(tiny.quosr.nesymres.model.model_copy(update={"width": 16}), Run(0, CPU))
    data = lines_and_parabolas(800, seed=0), lines_and_parabolas(20, seed=2)
    settings = tiny.quosr.pretrain.model_copy(update={"learning_rate": 0.005})
    train_regressor(network, *data, settings, Run(0, CPU))
    table = evaluate_nesymres(network, CASES, beams=1, starts=2, seed=0)
    assert (table[["solved", "isclose", "skeleton_match"]].mean() > 0.9).all()


def test_the_floor_knows_only_common_skeletons_and_the_ceiling_the_true_one(tiny):
    table = evaluate_controls(CASES, {"C*x1+C": 9}, tiny.quosr.controls, 0)
    assert table.groupby("regressor")["solved"].mean().to_dict() == {
        "commonest": 0.5,
        "true_skeleton": 1,
    }
