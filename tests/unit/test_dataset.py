"""These tests cover the order of a dataset's rows, its error models and its column names."""

import numpy as np
import pytest
from scipy.stats import norm

from askfit.dataset import Column, Dataset
from askfit.search.interface import Scaling

X, Y = np.array([[2.0, 10], [1, 30], [2, 5], [1, 30]]), np.array([1.0, 4, 3, 2])


def test_rows_are_ordered_by_every_variable_and_keep_their_lines():
    data = Dataset.of(X, Y, sigma=Y / 10)
    assert (data.lines.tolist(), data.y.tolist(), data.distinct) == ([4, 2, 3, 1], [2, 4, 3, 1], 3)
    np.testing.assert_allclose(data.thinned(2).noise.weights, [5, 10])


def test_code_for_one_variable_fails_on_multivariate_data():
    with pytest.raises(ValueError, match="size not equal to one"):
        _ = Dataset.of(X, Y).x


def test_scaling_treats_each_variable_alone_and_leaves_the_weighted_residuals():
    data = Dataset.of(X, Y, sigma=Y / 10)
    scaled = Scaling.of(data, np.array([0, 5.0])).scaled(data)
    assert scaled.X.max(axis=0).tolist() == [1, 1] and scaled.y.std() == pytest.approx(1)
    np.testing.assert_allclose(scaled.y * scaled.noise.weights, data.y * data.noise.weights)


def test_every_error_model_gives_the_gaussian_log_likelihood():
    equal, residuals = Dataset.of(X, Y), np.array([0.1, -0.3, 0.2, 0.05])
    for data in (
        equal,
        Dataset.of(X, Y, sigma=Y**2),
        *(equal.with_errors(kind, equal.y + 1, 2) for kind in ("relative", "poisson")),
    ):
        weights = data.noise.weights
        expected = -norm.logpdf(residuals, scale=2 / weights).sum() - 2 * np.log(2 * np.pi)
        assert data.noise.nats(np.sum((residuals * weights) ** 2), 4) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "shown"), [("t", "t"), ("c1", "[c1]"), ("a+b\n", "[a+b ]")])
def test_a_name_that_could_be_misread_stands_in_brackets(name, shown):
    assert Column(name).in_formula == shown
