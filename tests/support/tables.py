import numpy as np

from askfit.engine.points import Points


def measured(function, low, high, count=30, noise=0.0, seed=0):
    """Evenly spaced points, with noise as a share of y's spread."""
    x = np.linspace(low, high, count)
    y = function(x)
    return Points.of(x, y + noise * y.std() * np.random.default_rng(seed).standard_normal(count))
