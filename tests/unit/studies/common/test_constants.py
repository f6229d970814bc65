"""These tests cover the optimisers that fit a skeleton's constants."""

import numpy as np
import pytest

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.studies.common.constants import (
    best_fit,
    fit_bfgs,
    fit_bfgs_restarts,
    fit_least_squares,
)

X = np.linspace(-3, 3, 30)[:, None]


@pytest.mark.parametrize(
    ("text", "constants"),
    [
        ("C*x1**3+C*x1+C", [0.5, -2, 1]),
        ("C*exp(C*x1)+C", [-1.5, 1.8, 0.3]),
        ("C*sin(C*x1+C)+C", [1.2, 1.9, -0.7, 2]),
        ("C*x1*C*softlog(C*x1+C)+C", [1, 2, 0.4, 1.9, -1]),
    ],
)
def test_least_squares_recovers_the_function_beyond_the_data(text, constants):
    tree, constants = parse(text), np.array(constants, float)
    guesses = np.random.default_rng(0).uniform(-2, 2, (16, len(constants)))
    fit = fit_least_squares(tree, X, evaluate(tree, X, constants), guesses)
    np.testing.assert_allclose(
        evaluate(tree, 2 * X, fit.constants), evaluate(tree, 2 * X, constants), 1e-7
    )


def test_least_squares_reaches_the_minimum_on_noisy_data():
    y = X[:, 0] + np.random.default_rng(0).standard_normal(30)
    fit = fit_least_squares(parse("C*x1+C"), X, y, np.ones((1, 2)))
    np.testing.assert_allclose(fit.constants, np.polyfit(X[:, 0], y, 1), rtol=1e-4)


def test_bfgs_minimises_the_relative_loss_of_the_paper():
    y = np.exp(X[:, 0])
    weighted = np.polyfit(X[:, 0], y, 1, w=np.abs(y + 1e-5) ** -0.5)
    np.testing.assert_allclose(fit_bfgs(parse("C*x1+C"), X, y).constants, weighted, rtol=1e-4)


def test_the_simplest_exact_fit_wins_and_missing_responses_are_ignored():
    y = np.where(np.arange(30) == 4, np.inf, 2 * X[:, 0] ** 2 + 1)
    skeletons = [parse(text) for text in ["C*x1**2+C*x1+C", "C*x1+C", "C*x1**2+C", "x1"]]
    fit = best_fit(skeletons, X, y, 4, np.random.default_rng(0))
    assert fit.skeleton == skeletons[2]
    np.testing.assert_allclose(fit.constants, [2, 1])


def test_nothing_fits_when_no_skeleton_is_finite():
    assert best_fit([parse("log(x1)+C")], X, X[:, 0], 4, np.random.default_rng(0)) is None


@pytest.mark.parametrize("text", ["C*x1**2+C*x1+C", "C*exp(C*x1)+C", "C*sin(C*x1)+C"])
def test_compiled_bfgs_reaches_the_least_squares_minimum(text):
    tree, rng, truth = parse(text), np.random.default_rng(0), np.array([1.2, 0.9, -0.5])
    y = evaluate(tree, X, truth) + 0.05 * rng.standard_normal(30)
    minimum = fit_least_squares(tree, X, y, truth[None]).error
    assert fit_bfgs_restarts(tree, X, y, 10, rng).error == pytest.approx(minimum, rel=1e-6)
