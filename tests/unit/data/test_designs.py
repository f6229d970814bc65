import numpy as np
import pytest

from askfit.data.designs import DESIGNS, distinct_x


@pytest.mark.parametrize("name", DESIGNS)
def test_designs_stay_in_range(name):
    x = DESIGNS[name](np.random.default_rng(0), (500, 30, 1), 2.0)
    assert x.shape == (500, 30, 1)
    assert 1.99 < np.abs(x).max() <= 2


def test_distinct_x_counts_points_that_are_apart():
    x = np.array([[-3, -3, -3, -3], [1, 0, 0.01, 2], [0, 0.015, 0.03, 0.045]])
    assert distinct_x(x).tolist() == [1, 3, 2]
