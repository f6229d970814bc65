"""Spectra are fitted without initial guesses."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from askfit import SymbolicRegressor
from askfit.errors import InputError
from support.experiments import peak_curve

X = np.linspace(400, 600, 200)
TRUTH = np.array([60, 480, 20, 90, 500, 16, 40, 522, 24, 10, 0.03])
NAMES = [f"{name}{number}" for number in (1, 2, 3) for name in ("height", "centre", "fwhm")]


def spectrum(shape="gaussian", seed=0):
    return np.random.default_rng(seed).normal(peak_curve(X, shape, TRUTH), 0.8)


def fit(y, x=X, groups=None, **settings):
    settings = {"peaks": 3, "shape": "gaussian", "baseline": "linear", "effort": 0.25} | settings
    return SymbolicRegressor(**settings).fit(x, y, groups=groups)


@pytest.mark.parametrize("shape", ["gaussian", "lorentzian"])
def test_overlapping_peaks_agree_with_scipy_started_at_the_truth(shape):
    y = spectrum(shape)
    values, covariance = curve_fit(lambda x, *p: peak_curve(x, shape, np.array(p)), X, y, TRUTH)
    table = fit(y, shape=shape, errors="equal").to_frame().loc[NAMES]
    np.testing.assert_allclose(table["value"], values[:9], rtol=1e-4)
    np.testing.assert_allclose(table["stderr"], np.diag(covariance)[:9] ** 0.5, rtol=0.01)


@pytest.mark.parametrize("shape", ["gaussian", "lorentzian", "pseudo-voigt"])
def test_the_area_is_the_integral_of_the_peak(shape):
    y = 50 * 2 ** -(((X - 500) / 8) ** 2) + 50 / (1 + ((X - 500) / 8) ** 2)
    model = fit(y + 0.1 * np.sin(X**2), peaks=1, shape=shape, baseline="none")
    wide = 500 + np.sinh(np.linspace(-16, 16, 20001))
    area = model.params_["area1"]
    assert area.value == pytest.approx(np.trapezoid(model.predict(wide), wide), rel=1e-4)
    assert area.low < area.value < area.high


def test_the_data_choose_the_shape_and_the_baseline():
    model = fit(spectrum("lorentzian"), shape=None, baseline=None)
    assert "3 Lorentzian peaks on a linear baseline" in model.summary()


def test_dips_have_negative_heights():
    heights = fit(200 - spectrum()).to_frame().loc[NAMES[::3], "value"]
    np.testing.assert_allclose(heights, -TRUTH[:9:3], rtol=0.03)


def test_a_peak_whose_centre_is_given_keeps_its_number():
    model = fit(spectrum(), fix={"centre1": 522}, start={"centre3": 482})
    centres = model.to_frame().loc[NAMES[1::3], "value"]
    np.testing.assert_allclose(centres, [522, 500, 480], atol=0.5)


def test_groups_share_their_centres():
    y, groups = np.append(spectrum(), spectrum(seed=1) / 2), np.repeat(["a", "b"], len(X))
    model = fit(y, np.tile(X, 2), groups, shared=NAMES[1::3], derive="ratio=area2[b]/area2[a]")
    assert model.params_["centre2"].value == pytest.approx(500, abs=0.3)
    assert model.params_["ratio"].value == pytest.approx(0.5, abs=0.02)


def test_a_spare_peak_gets_a_note_and_no_wild_height():
    model = fit(spectrum(), peaks=4)
    heights = model.to_frame().filter(like="height", axis=0)["value"]
    assert heights.between(0, 100).all() and "may have fewer peaks" in " ".join(model.notes_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"peaks": 0}, "from 1 to 20"),
        ({"peaks": 2.5}, "whole number"),
        ({"peaks": None}, "number of peaks"),
        ({"shape": "square"}, "one of gaussian"),
        ({"law": "linear"}, "either peaks"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(spectrum(), **settings)
