from types import SimpleNamespace

import numpy as np

from askfit.dataset import Dataset


def measured(function, low, high, count=30, noise=0.0, seed=0):
    """Evenly spaced points, with noise as a share of y's spread."""
    x = np.linspace(low, high, count)
    y = function(x)
    return Dataset.of(x, y + noise * y.std() * np.random.default_rng(seed).standard_normal(count))


def in_file_order(sheet):
    """What the reader found, column by column."""
    data = sheet.data[sheet.data.lines.argsort()]
    names = {"x_name": data.x_columns[0].name, "y_name": data.y_column.name}
    sigma = data.noise.sigma if data.noise.has_sigmas else None
    return SimpleNamespace(x=data.x, y=data.y, sigma=sigma, notes=sheet.notes, **names)
