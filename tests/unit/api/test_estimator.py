"""These tests cover multivariate fits, bands, saving, and scikit-learn's estimator checks."""

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.utils.estimator_checks import check_estimator

import askfit
from askfit import SymbolicRegressor

FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (30, 2)), columns=["T", "V"])
Y = 8.3 * FRAME["T"] / FRAME["V"] + 0.05 * np.random.default_rng(1).standard_normal(30)
EXPECTED_FAILURES = {
    "check_fit1d": "a 1-D X is check variable",
    "check_dtype_object": "what is not a number raises ValueError, as all bad input does",
}


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(effort=0.1).fit(FRAME, Y)


def test_columns_are_matched_by_name(model):
    assert model.sympy().free_symbols == set(sympy.symbols("T V")) and "x2" in model.formula_
    assert (
        model.predict(FRAME[["V", "T"]].assign(other=1)).tolist() == model.predict(FRAME).tolist()
    )
    with pytest.raises(ValueError, match="no column 'V'"):
        model.predict(FRAME.rename(columns={"V": "v2"}))


def test_a_saved_model_gives_the_same_predictions_and_bands(model, tmp_path):
    model.save(tmp_path / "fit.json")
    loaded = askfit.load(tmp_path / "fit.json")
    np.testing.assert_allclose(loaded.predict(FRAME, return_std=True), model.predict(FRAME, True))
    low, high = loaded.interval(FRAME[["V", "T"]], 0.9, "prediction")
    np.testing.assert_allclose([low, high], model.interval(FRAME, 0.9, "prediction"))
    assert 0.8 <= np.mean((low < Y) & (high > Y)) < 1 and loaded.latex() == model.latex()


@pytest.mark.parametrize(
    ("keywords", "words"), [({"level": 95}, "0.95"), ({"kind": "new"}, "prediction")]
)
def test_a_bad_band_is_refused(model, keywords, words):
    with pytest.raises(ValueError, match=words):
        model.interval(FRAME, **keywords)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = check_estimator(SymbolicRegressor(effort=0.003), on_fail=None)
    failed = {
        check["check_name"]: check["exception"] for check in results if check["status"] == "failed"
    }
    assert len(results) > 45 and set(failed) == set(EXPECTED_FAILURES), failed
