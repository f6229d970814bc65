"""Compiles every Numba kernel into its cache."""

import numpy as np

import askfit
from askfit.expr.infix import parse
from askfit.regress.constants import fit_bfgs_restarts, fit_random_starts

x = np.linspace(1, 2, 9)[:, None]
y = np.exp(x[:, 0]) + np.cos(9 * x[:, 0])
for fit in (fit_random_starts, fit_bfgs_restarts):
    fit(parse("C*exp(C*x1)"), x, y, 1, np.random.default_rng(0))
askfit.SymbolicRegressor(effort=0.05).fit(x, y)
