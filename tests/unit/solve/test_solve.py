"""The solver and the covariance are compared with SciPy and with dense linear algebra."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from askfit.expr.parser import parse
from askfit.expr.program import Functions, evaluate
from askfit.solve.covariance import Covariance, precision_nats
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import NO_WEIGHT, WEIGHT, separate

RNG = np.random.default_rng(0)
X, WEIGHTS, ERRORS = RNG.uniform(0.5, 3, (40, 2)), RNG.uniform(0.5, 2, 40), RNG.normal(0, 0.02, 40)


@pytest.mark.parametrize("projecting", [True, False])
@pytest.mark.parametrize(
    "text", ["C*x1+C*x2+C", "C*exp(C*x1)/(x2+C)+C", "x2+sin(C*x1+C)", "x1*(C+C*x2**C)"]
)
def test_the_solver_reaches_scipys_minimum_with_the_true_jacobian(text, projecting):
    tree, truth = parse(text), np.array([1.2, 0.9, 1.5, -0.7])[: text.count("C")]
    y = evaluate(tree, X, truth) + ERRORS
    settings = SolverSettings(200, 1e-14, projecting)
    result = solve(separate(tree), (X, y, WEIGHTS), 1.1 * truth[None], settings)
    expected = least_squares(
        lambda c: WEIGHTS * (evaluate(tree, X, c) - y), truth, ftol=1e-15, xtol=1e-15, gtol=1e-15
    )
    assert result.rss == pytest.approx(2 * expected.cost)
    np.testing.assert_allclose(result.constants, expected.x, 1e-5)
    jacobian = Functions.of([tree], result.constants[None]).with_derivatives(X).by_constant[0]
    np.testing.assert_allclose(result.jacobian, jacobian.T * WEIGHTS, 1e-9)


def test_trial_fits_find_the_best_of_several_initial_guesses():
    formula, rows = separate(parse("C*sin(C*x1)")), (X, np.sin(7 * X[:, 0]), WEIGHTS)
    guesses = np.array([[1, 1.0], [1, 6.8], [1, 15]])
    assert solve(formula, rows, guesses[:1], SolverSettings(50, 1e-9)).rss > 1
    result = solve(formula, rows, guesses, SolverSettings(50, 1e-9), trial_fits=3)
    np.testing.assert_allclose(result.constants, [1, 7])
    assert guesses[1].tolist() == [1, 6.8]


@pytest.mark.parametrize(
    ("text", "linear"),
    [("C*x1*C*exp(C*x1)+C", {0, 3}), ("C*x1/(C*x1+C)-x1*C", {0, 3}), ("x1/C+(C*x1)**2", set())],
)
def test_one_factor_of_each_term_is_solved_for_directly(text, linear):
    assert set(separate(parse(text)).parts[:, WEIGHT]) - {NO_WEIGHT} == linear


def test_the_covariance_is_the_inverse_whatever_the_units():
    plain, units = RNG.normal(size=(3, 20)), np.array([[1e-40], [1], [1e40]])
    result = Covariance.of(plain * units).matrix * units * units.T
    np.testing.assert_allclose(result, np.linalg.inv(plain @ plain.T))


def test_constants_that_compensate_for_each_other_are_not_determined():
    first, second = RNG.normal(size=(2, 20))
    errors = Covariance.of(np.array([first, 3 * first, second])).standard_errors
    pair = np.array([first, second])
    assert errors.tolist() == [
        np.inf,
        np.inf,
        pytest.approx(np.linalg.inv(pair @ pair.T)[1, 1] ** 0.5),
    ]


def test_the_description_length_of_the_constants_is_half_a_log_determinant():
    jacobian, widths = RNG.normal(size=(4, 9)), RNG.uniform(0.5, 3, 4)
    scaled = jacobian * widths[:, None] / 0.1
    expected = np.linalg.slogdet(np.eye(4) + scaled @ scaled.T)[1] / 2
    assert precision_nats(jacobian, widths, 0.01) == pytest.approx(expected)
