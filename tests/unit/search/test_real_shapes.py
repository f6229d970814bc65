"""Corners, jumps, peaks and knees, and an x that lies far from zero."""

import json

import numpy as np
import pytest
import sympy
from scipy.special import erfc

from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, read_user_formula
from askfit.search.univariate.forms import form_key, form_values, read_form
from askfit.search.univariate.proposals import CORNERS, KNEES, SHAPE_LOG_PRIOR
from support.tables import measured

SHAPES = {  # Each law has its range, and its number of constants.
    "plateau": (lambda x: np.minimum(2 + 0.5 * x, 9), 0, 30, 3),
    "onset": (lambda x: 1 + 4 * (1 - np.exp(-0.3 * np.maximum(x - 7.3, 0))), 0, 30, 4),
    "jump on a slope": (lambda x: 0.1 * x + 3.0 * (x > 11.2), 0, 30, 4),
    "ramp between levels": (lambda x: np.clip(0.8 * x - 5, 1, 8), 0, 30, 4),
    "two peaks": (
        lambda x: 5 / (1 + (x - 13) ** 2) + 3 / (1 + ((x - 15.5) / 1.5) ** 2) + 0.1 * x + 1,
        0,
        30,
        8,
    ),
}


def from_json(result):
    text = json.loads(json.dumps(result.to_json(), allow_nan=False))["formula"]
    return sympy.lambdify("x", sympy.sympify(text), ["scipy", "numpy"])


def test_every_shape_has_its_normal_key_and_a_guess_for_each_constant():
    assert all(form_key(read_form(key)) == key for key in SHAPE_LOG_PRIOR)
    for key, guess in (CORNERS | KNEES).items():
        assert len(guess(0.5, 1, 2)) == len(form_values(read_form(key)))


@pytest.mark.parametrize("name", SHAPES)
def test_the_search_finds_the_shape_and_follows_it_beyond_the_data(name):
    law, low, high, size = SHAPES[name]
    result = fit(measured(law, low, high, 61, 0.01), Options(effort=0.4))
    x = np.array([-10, 14.0, 70])
    np.testing.assert_allclose(from_json(result)(x), law(x), atol=0.15)
    assert len(result.chosen.constants) <= size and not result.set_aside


def test_a_law_with_two_exponents():
    x, far = np.geomspace(0.1, 1e4, 30), np.array([1e-3, 1e6])

    def law(x):
        return 20 * (1 + (x / 40) ** 1.6) ** -0.45

    y = law(x) * (1 + 0.005 * np.random.default_rng(0).standard_normal(30))
    np.testing.assert_allclose(
        from_json(fit(Dataset.of(x, y), Options()))(far), law(far), rtol=0.05
    )


def fit_formula(text, data, **start):
    return fit(data, Options(read_user_formula(text), Constraints(start)))


@pytest.mark.parametrize(
    ("text", "law", "values"),
    [
        ("min(top, a*x)", lambda x: np.minimum(700, 50 * x), [700, 50]),
        ("max(lo, min(hi, a*(x - b)))", lambda x: np.clip(4 * (x - 9), -8, 30), [-8, 30, 4, 9]),
        ("a*erfc((x - m)/w)", lambda x: 2 * erfc((x - 12) / 4), [2, 12, 4]),
        ("min + step*step(x - max)", lambda x: 3 + 2.0 * (x > 20.4), [3, 2, 20.5]),
        ("a*sign(x - m)", lambda x: np.sign(x - 4.7), [1, 4.5]),
    ],
)
def test_a_users_corners_need_no_initial_guess(text, law, values):
    result = fit_formula(text, data := measured(law, 0, 30, 31))
    assert [c.value for c in result.chosen.constants] == pytest.approx(values)
    np.testing.assert_allclose(from_json(result)(data.x), data.y, atol=1e-6)


def test_a_jump_is_placed_to_the_row_in_a_long_table():
    data = measured(lambda x: 1.0 * (x > 7777), 0, 20_000, 20_001, 0.1)
    position = fit_formula("a + b*step(x - m)", data).chosen.constants[-1]
    assert (position.value, position.stderr) == pytest.approx((7777.5, 12**-0.5))


@pytest.mark.parametrize(("first", "unit"), [(1990, 1), (1.7e9, 60)])
@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("L/(1 + b*exp(-k*x))", lambda t: 9 / (1 + 30 * np.exp(-0.25 * t))),
        ("a*exp(-k*x) + c", lambda t: 5 * np.exp(-0.6 * t) + 1),
        ("a*sin(w*x + p)", lambda t: 2 * np.sin(0.7 * t + 1)),
        ("a + b*x + c*x^2 + d*x^3", lambda t: (t - 9) ** 3 + 40 * t),
    ],
)
def test_years_and_unix_times_fit_as_well_as_small_x(first, unit, text, law):
    near = measured(law, 0, 29, 30, 0.01)
    far = fit_formula(text, Dataset.of(first + unit * near.x, near.y))
    assert far.chosen.rss == pytest.approx(fit_formula(text, near).chosen.rss, rel=1e-3)
    np.testing.assert_allclose(from_json(far)(far.data.x), near.y, atol=0.05 * near.y.std())


def test_a_power_law_is_never_shifted():
    result = fit_formula("a*x^b", measured(lambda x: (x - 1980) ** 0.5, 1990, 2020))
    assert result.chosen.text(with_numbers=False) == "a*x**b"


def test_initial_guesses_still_name_the_terms_when_x_is_shifted():
    near = measured(lambda t: 5 * np.exp(-t / 200) + 2 * np.exp(-t / 2000), 0, 3600, 40, 0.005)
    result = fit_formula(
        "a*exp(-k*x)+b*exp(-m*x)", Dataset.of(1.7e9 + near.x, near.y), k=5e-4, m=5e-3
    )
    assert result.chosen.constants[1].value == pytest.approx(5e-4, rel=0.05)
    assert [note.code for note in result.notes] == ["shifted"]
