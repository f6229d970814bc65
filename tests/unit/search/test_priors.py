"""The compiled prior on constants agrees with the same formula in NumPy."""

import numpy as np
import pytest
from scipy.stats import norm

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES
from askfit.search.multivariate.compiled.priors import SPIKES, WEIGHT_PRIOR_WIDTH, spike_saving
from askfit.search.multivariate.compiled.program import WEIGHT
from askfit.solve.covariance import Covariance


@pytest.mark.parametrize("is_redundant", [False, True])
def test_the_spikes_save_what_the_savage_dickey_ratio_says(is_redundant):
    weights, y_unit, variance = np.array([0.101, -0.199, 0.0503, 0.37]), 10.0, 1e-4
    jacobian = np.random.default_rng(0).normal(size=(4, 20)) * [[1], [30], [0.5], [1]]
    if is_redundant:  # The last two weights are then undetermined, and gain nothing from a spike.
        jacobian[3] = 2 * jacobian[2]
    errors = Covariance.of(jacobian).standard_errors * np.sqrt(variance) / abs(weights)
    odds = 1.0
    for spike, probability in SPIKES:
        densities = norm.pdf(np.log(abs(weights) * y_unit / spike), scale=errors)
        odds += probability * (WEIGHT_PRIOR_WIDTH * np.sqrt(2 * np.pi) * densities - 1)
    expression = expressions.join(map(expressions.term, weights))
    slots, centres = np.column_stack([range(4), [WEIGHT] * 4]), np.zeros(MAX_VARIABLES)
    saving = spike_saving(expression, slots, jacobian, variance, centres, y_unit)
    assert saving == pytest.approx(np.log(odds).sum(), abs=1e-4) and saving > 1
