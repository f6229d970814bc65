"""These tests fit `SymbolicRegressor` to one variable, and give it bad arrays."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import askfit
from askfit import SymbolicRegressor

X = np.linspace(1, 5, 20)[:, None]
Y = 3 / X[:, 0] + 2


def test_the_public_names():
    functions = ["discover", "load", "load_network", "suggest"]
    assert askfit.__all__ == ["FitWarning", "SymbolicRegressor", *functions]


def test_it_follows_scikit_learn():
    model = SymbolicRegressor(effort=0.2)
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.fit(X, Y) is model and model.score(X, Y) == pytest.approx(1)
    assert clone(model).get_params() == model.get_params()
    assert pickle.loads(pickle.dumps(model)).predict([6.0]).tolist() == [2.5]
    assert cross_val_score(make_pipeline(model), X, Y, cv=2).min() > 0.999


@pytest.mark.parametrize(
    ("law", "low", "high"),
    [
        (lambda x: 5 / (1 + np.exp(-1.3 * (x - 2011))), 2005, 2018),
        (lambda x: np.log(np.abs(x - 1.1)) + 3, -3, 3),
        (lambda x: 1e-25 * x**2.3, 1e20, 9e20),
    ],
)
def test_the_text_and_sympy_are_what_predict_computes(law, low, high):
    x = np.linspace(low, high, 30)
    y = law(x) * (1 + 0.003 * np.random.default_rng(0).standard_normal(30))
    model = SymbolicRegressor(effort=0.3).fit(x, y)
    for expression in (model.sympy(), sympy.sympify(model.formula_)):
        np.testing.assert_allclose(sympy.lambdify("x", expression)(x), model.predict(x), 1e-9)
    assert model.rss_ == pytest.approx(np.sum((model.predict(x) - y) ** 2), rel=1e-12, abs=0)


def test_a_columns_name_stays_text():
    model = SymbolicRegressor(formula="a/x + b").fit(pd.DataFrame({"cost_$ %": X[:, 0]}), Y)
    assert model.sympy().free_symbols == {sympy.Symbol("cost_$ %")}
    assert r"\text{cost\_\$ \%}" in model.latex()


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        (X, np.ones((20, 2)), "one column"),
        (X, Y[:5], "20 rows"),
        (X, np.append(Y[1:], np.nan), "index 19"),
        (X, np.ma.masked_greater(Y, 4.9), "NaN or infinity, first at index 0"),
        (np.arange(20).astype("datetime64[D]"), Y, "convert datetime"),
        (["a", "b"], [1, 2], "real numbers"),
        ([1], [1], "at least 2"),
    ],
)
def test_bad_arrays_are_refused(x, y, words):
    with pytest.raises(ValueError, match=words):
        SymbolicRegressor().fit(x, y)


def test_a_fit_does_not_load_torch():
    code = "import askfit, sys; askfit.SymbolicRegressor().fit([1, 2, 3], [2, 4, 6])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
