"""The study `online`: its split of the laws, its pairing of the arms, and its measures."""

import numpy as np
import pandas as pd
import pytest
import torch

from askfit.api.suggestions import MULTIVARIATE_POLICY
from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.nets.queries.error_policy import ErrorPolicy
from askfit.seeds import derive_seed
from askfit.studies.benchmark.multivariate import LAW_SYNTAX, Law
from askfit.studies.online.designs import DESIGNS, Design
from askfit.studies.online.experiments import Experiments
from askfit.studies.online.laws import (
    SPLITS,
    as_table,
    bounds_of,
    form_of,
    from_table,
    generate_laws,
)
from askfit.studies.online.networks import as_corpus
from askfit.studies.online.policy import ErrorPrediction
from askfit.studies.online.tables import equivalent_points, summarise_online
from support.configs import load_config

LAWS = generate_laws("test", 12, seed=0)
EXPERIMENTS = Experiments(LAWS, noise=0.02, seed=1)


def form(text):
    return form_of(parse(text, LAW_SYNTAX))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2*x1**0.5*exp(-x2/3)", "4.1*exp(-x1/1.2)*x2**(-2)"),
        ("2*x1*x2/(3 + x2)", "5*x1/(2 + x1)*x2**2"),
        ("2*x1 + 3*(1.5 + sin(x2))", "4*(2 + sin(x1)) + 2*x2**2"),
    ],
)
def test_a_form_ignores_numbers_names_and_order(first, second):
    assert form(first) == form(second) != form("2*x1*(1.5 + sin(x2))")


def test_no_form_is_in_two_splits():
    forms = [{form_of(law.tree) for law in generate_laws(split, 300, seed=0)} for split in SPLITS]
    assert min(map(len, forms)) > 50
    assert len(set.union(*forms)) == sum(map(len, forms))


def test_a_law_is_the_same_after_it_is_stored_or_rescaled_for_a_network():
    laws, corpus = from_table(as_table(LAWS)), as_corpus(LAWS, 3, points=5, limit=3, seed=0)
    assert [len(law.sampling) for law in laws] == [2, 3, 4] * 4
    for law, x, y in zip(laws[1::3], corpus.x, corpus.y, strict=True):
        low, high = bounds_of(law).T
        np.testing.assert_allclose(evaluate(law.tree, low + (x + 3) / 6 * (high - low)), y)


@pytest.mark.parametrize("name", sorted(DESIGNS.keys() - {"committee"}))
def test_a_fixed_design_spreads_its_points_in_the_box(name):
    for row in EXPERIMENTS.run(DESIGNS[name], range(3), [8, 16], 0).itertuples():
        points = row.fractions.reshape(row.points, len(LAWS[row.case].sampling))
        assert len(np.unique(points, axis=0)) > 0.7 * row.points  # A corner may get replicates.
        assert points.min() >= 0 and points.max() <= 1


def test_a_design_sees_the_measurements_that_are_fitted_and_all_arms_share_their_errors():
    seen = []

    def spy(x, y, bounds, n, rng):
        seen.append(y / evaluate(LAWS[4].tree, x))
        return rng.uniform(*bounds.T, (n, len(bounds)))

    chosen = EXPERIMENTS.run(Design(spy, lambda done, variables: 3), [4], [4, 60], 0)
    other_x = np.ones((57, 3))
    np.testing.assert_allclose(
        seen[-1], EXPERIMENTS.measure(4, other_x) / evaluate(LAWS[4].tree, other_x)
    )
    assert np.std(seen[-1]) == pytest.approx(0.02, rel=0.3)
    few, many = chosen["fractions"]
    assert few.tolist() == many[:12].tolist()


def test_a_control_gets_the_points_of_another_law_of_its_suite_with_as_many_variables():
    laws = [law._replace(suite=f"suite {case % 2}") for case, law in enumerate(LAWS)]
    experiments = Experiments(laws, noise=0.02, seed=1)
    chosen = experiments.run(DESIGNS["uniform"], range(len(LAWS)), [5], 0)
    owners = {points.tobytes(): case for case, points in chosen[["case", "fractions"]].values}
    shuffled = experiments.shuffled(chosen)
    assert shuffled["case"].tolist() == chosen["case"].tolist()
    for case, points in shuffled[["case", "fractions"]].values:
        assert owners[points.tobytes()] != case and owners[points.tobytes()] % 6 == case % 6


def test_a_law_is_recovered_from_good_points_and_a_failed_case_counts_against_its_design():
    law = Law("generated", "law", parse("2*x1**2/x2"), [["uniform", 1, 4]] * 2)
    experiments, failed = Experiments([law], noise=0.02, seed=0), []
    outside = Design(lambda x, y, bounds, n, rng: np.full((n, 2), 5.0), lambda *sizes: 1)
    chosen = [
        experiments.run(design, [0], [16], 0, lambda case, error: failed.append(str(error)))
        for design in (DESIGNS["maximin"], outside)
    ]
    assert experiments.score(pd.concat(chosen), 0.1, 0.05)["recovered"].tolist() == [True, False]
    assert failed == ["the point 5.0 is outside [1, 4]"]


def test_the_shipped_policy_predicts_errors_on_new_forms_better_than_the_variance_does():
    laws, losses = generate_laws("test", 60, derive_seed(0, "online laws")), []
    for policy in ErrorPolicy(4), ErrorPolicy.load(MULTIVARIATE_POLICY, torch.device("cpu")):
        torch.manual_seed(0)
        with torch.no_grad():
            losses.append(ErrorPrediction(policy, laws, points=16, noise=0.02).mean_loss(60))
    assert losses[1] < losses[0] - 0.01


@pytest.mark.parametrize(("rate", "points"), [(0.1, 8), (0.3, 8 * 2**0.5), (0.4, 16), (0.9, 64)])
def test_a_rate_is_worth_the_uniform_points_that_first_reach_it(rate, points):
    curve, budgets = np.array([0.2, 0.4, 0.35, 0.8]), np.array([8, 16, 32, 64])
    assert equivalent_points(rate, curve, budgets) == pytest.approx(points)


def test_the_summary_pairs_a_small_budget_with_the_largest_uniform_one():
    settings = load_config("published").online.model_copy(update={"networks": ()})
    gains = {"uniform": 1, "latin_hypercube": 1, "best_fixed": 2, "committee": 3}
    rows = [
        {"arm": arm, "points": points, "case": case, "recovered": case < gain * points}
        for arm, gain in (gains | {"committee_misled": 2}).items()
        for points in settings.budgets_of(arm)
        for case in range(200)
    ]
    cases = pd.DataFrame(rows).assign(subset="generated", variables=2, seed=0, query_seconds=0.1)
    summary = summarise_online(cases.assign(equation=cases["case"]), settings)
    rows = summary.query("arm == 'committee' and points == 16 and subset == 'generated'")
    values = rows.fillna({"versus": ""}).set_index(["metric", "versus"])["value"].to_dict()
    assert values == pytest.approx(
        {
            ("recovered", ""): 0.24,
            ("recovered", "uniform"): 0.16,
            ("recovered", "uniform_in_full"): 0,
            ("recovered", "best_fixed"): 0.08,
            ("recovered", "committee_misled"): 0.08,
            ("uniform_worth", ""): 48,
        }
    )
