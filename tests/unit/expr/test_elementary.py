"""The kernel's vectorised elementary functions must agree with NumPy's."""

import numpy as np
import pytest

from askfit.expr.parser import parse
from askfit.expr.program import evaluate

EDGES = [0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1e308, 709.7, 709.9, -745, np.pi, 1e6]


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "asinh"])
@np.errstate(all="ignore")
def test_the_kernels_own_functions_match_numpy_within_four_ulps(name):
    rng = np.random.default_rng(0)
    usual = rng.standard_normal(20_000) * 10 ** rng.uniform(-3, 3, 20_000)
    x = np.concatenate([EDGES, usual, 10 ** rng.uniform(-320, 308, 5000), 1 + 1e-9 * usual])
    actual, expected = evaluate(parse(f"{name}(x1)"), x[:, None]), getattr(np, name)(x)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], 4)
