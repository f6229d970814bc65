"""These tests read formulas as a user types them, and fit them by least squares."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.expr.readable import to_latex
from askfit.fit.fitting import fit as fit_data
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, read_user_formula
from askfit.fit.parametric.initial_guesses import unit_powers
from support.tables import measured


def fit(text, points, **start):
    stated = {"absolute_sigma": True} if points.noise.has_sigmas else {"errors": "equal"}
    return fit_data(
        points, Options(read_user_formula(text), Constraints(start), effort=0.3, **stated)
    )


@pytest.mark.parametrize(
    ("text", "column", "names", "value"),
    [
        ("y = a*x^2 + 1e-1", "x", ("a",), 8.1),
        ("lambda*T + C - lambda", "T", ("lambda", "C"), 4),
        ("E*[T (K)] + I*T (K)", "T (K)", ("E", "I"), 8),
        ("log10(50*x) + LN(x/2) + cos(pi*x)", "x", (), 3),
        ("\N{MICRO SIGN}*x\N{SUPERSCRIPT TWO} \N{MINUS SIGN} in", "x", ("\N{MICRO SIGN}", "in"), 6),
        ("pow(x, x1)", "x", ("x1",), 4),
    ],
)
def test_formulas_are_read_as_people_type_them(text, column, names, value):
    formula = read_user_formula(text, [column])
    assert formula.names == names
    assert evaluate(formula.template, np.array([[2.0]]), np.full(2, 2.0))[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "column", "meant", "names"),
    [
        ("N*e^(-r*x)", "x", "N*exp(-r*x)", ("N", "r")),
        ("L/(1 + (e)**-(x - m))", "x", "L/(1 + exp(-(x - m)))", ("L", "m")),
        ("pow(e, b*x) + np.e**c", "x", "exp(b*x) + exp(c)", ("b", "c")),
        ("a*e^(-b*e^(-x))*e^2", "x", "a*exp(-b*exp(-x))*exp(2)", ("a", "b")),
        ("e^x*e + d", "x", "exp(x)*f + d", ("e", "d")),
        ("p*(1 - e^2)/(1 + e*cos(x))", "x", "p*(1 - f^2)/(1 + f*cos(x))", ("p", "e")),
        ("a*x^e", "x", "a*x^f", ("a", "e")),
        ("a*e^n", "e", "a*x^n", ("a", "n")),
    ],
)
def test_the_base_of_an_exponential_called_e_is_eulers_number(text, column, meant, names):
    formula = read_user_formula(text, [column])
    assert (formula.template, formula.names) == (read_user_formula(meant).template, names)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a + b*t", "no variable"),
        ("2x + a", r"write \* for"),
        ("a*gamma(x)", "calls gamma"),
        ("a*sin x", "brackets"),
        ("a*sqrt(1 - e^2*sin(x)^2)", r"Euler.*exp\(2\)"),
        ("a*exp^x", "exp needs its argument in brackets"),
        ("", "Cannot read"),
        ("x.real", "only numbers"),
        ("__import__('os')", "calls __import__"),
        ("x**9**9**9", "no finite value"),
        ("sin(" * 41 + "x" + ")" * 41, "40 deep"),
        ("(" * 1000 + "x" + ")" * 1000, "40 deep"),
        ("x+" * 3000, "longer than"),
        ("x + y = 3", "left of ="),
    ],
)
def test_other_text_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        read_user_formula(text)


def peak(x, area, width, centre, floor):
    return area / width * np.exp(-(((x - centre) / width) ** 2)) + floor


@pytest.mark.parametrize("with_sigma", [False, True])
def test_constants_and_errors_match_scipy_without_starting_values(with_sigma):
    truth = [3e-9, 40.0, 5200.0, 2e-11]
    x, y, _ = measured(lambda x: peak(x, *truth), 5000, 5600, count=60, noise=0.05).weighted
    sigma = np.linspace(1e-12, 3e-12, 60) if with_sigma else None
    model = fit("A/w*exp(-((x-m)/w)**2) + b", Dataset.of(x[:, 0], y, sigma)).chosen
    values, covariance = curve_fit(
        peak, x[:, 0], y, truth, sigma, with_sigma, ftol=1e-14, xtol=1e-14
    )
    np.testing.assert_allclose([c.value for c in model.constants], values, 1e-6)
    scale = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    np.testing.assert_allclose(model.covariance / scale, covariance / scale, atol=1e-3)
    np.testing.assert_allclose(
        [c.stderr for c in model.constants], np.diag(covariance) ** 0.5, 1e-4
    )


def test_starting_values_say_which_of_two_similar_terms_is_which():
    points = measured(lambda x: 2 * np.exp(-x) + 5 * np.exp(-6 * x), 0, 4)
    for k, m in [(1, 6), (6, 1)]:
        model = fit("a*exp(-k*x) + b*exp(-m*x)", points, k=1.2 * k, m=0.8 * m).chosen
        assert [c.value for c in model.constants[1::2]] == pytest.approx([k, m])


def test_a_hopeless_starting_value_is_replaced_with_a_note():
    result = fit("a*sin(w*x)", measured(lambda x: np.sin(7 * x), 0, 6, count=60), w=1)
    assert abs(result.chosen.constants[1].value) == pytest.approx(7)
    assert result.notes[0].code == "start_replaced"


def test_unidentifiable_constants_get_no_standard_error():
    result = fit("a*b*x + c", measured(lambda x: 3 * x + 1, 0, 1, noise=0.01))
    assert [np.isfinite(c.stderr) for c in result.chosen.constants] == [False, False, True]
    assert "for a, b." in result.notes[0].text


@pytest.mark.parametrize(
    ("text", "start", "words"),
    [("a*x", {"b": 1}, "no constant b"), ("a*log(-x)", {}, "no finite value")],
)
def test_a_formula_that_cannot_be_fitted_says_why(text, start, words):
    with pytest.raises(InputError, match=words):
        fit(text, measured(np.sqrt, 1, 2), **start)


def test_a_wrong_formula_is_caught_on_ten_points():
    assert "pattern" in fit("a*x + b", measured(np.square, 1, 10, count=10)).notes[0].text


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (
            "2*np.exp(-x/3) - 1e-7*x + 5",
            r"2 \, \exp\left(-\frac{x}{3}\right) - 1 \times 10^{-7} \, x + 5",
        ),
        (
            "(x - 2000)**2/(1 - (x + 1))",
            r"\frac{\left(x - 2000\right)^{2}}{1 - \left(x + 1\right)}",
        ),
        ("x*3*log(abs(x))**2", r"x \cdot 3 \, \left(\ln\left|x\right|\right)^{2}"),
        ("exp(x)**(3/2)*sqrt(pi)", r"\left(e^{x}\right)^{\frac{3}{2}} \, \sqrt{\pi}"),
    ],
)
def test_latex_keeps_the_formulas_order_and_brackets(text, latex):
    assert to_latex(read_user_formula(text).template, ["x"]) == latex


def test_units_are_inferred():
    formula = read_user_formula("a*exp(-k*x)/(1 + (x/w)**2) + s*x")
    expected = [[0, 1], [-1, 0], [1, 0], [-1, 1]]
    np.testing.assert_allclose(unit_powers(formula.template, 4), expected, atol=1e-12)


def test_a_column_can_be_named_without_its_unit_unless_the_formula_uses_x():
    assert read_user_formula("a*exp(-time/tau)", ["time (min)"]).names == ("a", "tau")
    assert read_user_formula("a*exp(-x/time)", ["time (min)"]).names == ("a", "time")


def test_a_combining_mark_is_refused_with_a_message():
    with pytest.raises(ValueError, match="Cannot read the formula"):
        read_user_formula("a*(x-x\N{COMBINING MACRON})")
