"""This module is askfit's entry for SRBench, which asks for an estimator `est` and for `model`.

To run it there, put `from askfit.srbench import est, model` in the method's `regressor.py`.
"""

from typing import Any

import sympy

from askfit.api.regressor import SymbolicRegressor
from askfit.dataset import default_names

est = SymbolicRegressor()


def model(est: SymbolicRegressor, X: Any = None) -> str:
    """Return the formula as a string for SymPy, in the names of X's columns if it has any."""
    formula, names = sympy.sympify(est.formula_), getattr(X, "columns", None)
    if names is None:
        return str(est.sympy())
    symbols = map(sympy.Symbol, default_names(est.n_features_in_))
    return str(
        formula.xreplace(dict(zip(symbols, (sympy.Symbol(str(n)) for n in names), strict=True)))
    )
