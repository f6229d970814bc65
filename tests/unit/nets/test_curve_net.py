"""The curve encoder's features interpolate the points correctly."""

import numpy as np
import torch

from askfit.nets.equations.curve_net import curve_features
from askfit.nets.layers import as_points

X = np.random.default_rng(0).uniform(-3, 3, (1, 30, 1))
GRID = torch.linspace(-2, 2, 9)


def test_a_cubic_and_its_derivatives_are_recovered_on_the_grid():
    features = curve_features(as_points(X, X[..., 0] ** 3 - X[..., 0]), GRID)[0]
    expected = torch.stack([GRID**3 - GRID, 3 * GRID**2 - 1, 6 * GRID, 6 + 0 * GRID], dim=1)
    torch.testing.assert_close((2 * features[:, 1:5]).sinh(), expected, rtol=0, atol=0.02)


def test_the_order_of_the_points_does_not_matter():
    points = as_points(X, np.sin(X[..., 0]))
    assert torch.equal(curve_features(points, GRID), curve_features(points.flip(1), GRID))


def test_missing_points_and_a_constant_give_finite_features():
    y = np.where(X[..., 0] > 0, 1.0, np.nan)
    assert curve_features(as_points(X, y), GRID).isfinite().all()
