"""Forms: their normal form, their neighbours, and their conversion to the user's units."""

import numpy as np
import pytest

from askfit.expr.program import evaluate
from askfit.search.interface import Scaling, origins_to_try
from askfit.search.univariate import neighbours
from askfit.search.univariate.forms import (
    form_key,
    form_values,
    normal_form,
    read_form,
    redundant_constants,
    to_tree,
    with_values,
)
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.units import in_user_units
from askfit.studies.benchmark.corpus import draw_form

X = np.linspace(0.11, 1, 12)[:, None]


def random_forms(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        form = draw_form(rng)
        yield with_values(form, iter(rng.uniform(-2, 2, len(form_values(form))).tolist()))


def curve(form, x=X):
    return evaluate(to_tree(form), x, np.array(form_values(form)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C+x*x+C*x**2", "C*x**2+C"),
        ("exp(C*x+C)*exp(C*x)", "C*exp(C*x)"),
        ("cos(C*x+C)", "C*sin(C*x+C)"),
        ("x*(C*x+C)", "C*x**2+C*x"),
        ("(C*x)**C", "C*pow(x)"),
        ("gauss(x+C)+gauss(x+C)", "C*gauss(C*x+C)+C*gauss(C*x+C)"),
        ("sin(C)*x/x", "C"),
    ],
)
def test_equivalent_texts_share_a_key(text, expected):
    assert form_key(read_form(text)) == expected


@pytest.mark.parametrize(
    ("text", "free"), [("x/(x+C)", 2), ("(x+C)/(x**2+x+C)", 4), ("(x+C)**C+C", 4), ("x**C", 2)]
)
def test_redundant_constants_are_not_counted(text, free):
    form = read_form(text)
    assert len(form_values(form)) - redundant_constants(form) == free


def test_every_key_of_the_shipped_library_is_in_normal_form():
    keys = load_proposer().keys[::7]
    assert [form_key(read_form(text)) for text in keys] == keys


def test_normalising_a_neighbour_keeps_its_function():
    compared = 0
    for form in random_forms(60):
        for neighbour in [*neighbours.simpler(form), *neighbours.larger(form)]:
            normal = normal_form(neighbour)
            assert form_key(normal_form(normal)) == form_key(normal)
            values = [*form_values(neighbour), *form_values(normal)]
            if np.isfinite(values).all() and "pow" not in form_key(normal):
                np.testing.assert_allclose(curve(normal), curve(neighbour), 1e-7, 1e-9)
                compared += 1
    assert compared > 500


def in_other_units(form, X, origins, x_units, y_unit):
    """Convert the form to these units, and evaluate it at the same points."""
    scaling, user_X = Scaling(np.array(origins), np.array(x_units), y_unit), origins + x_units * X
    template, constants = in_user_units(form, scaling, user_X)
    return evaluate(template, user_X, constants) / y_unit


@pytest.mark.parametrize(("origin", "x_unit", "y_unit"), [(0, 3e8, 1e-20), (1990, 30.0, 5)])
def test_rewriting_in_the_users_units_keeps_the_function(origin, x_unit, y_unit):
    for form in random_forms(300):
        values = in_other_units(form, X, [origin], np.array([x_unit]), y_unit)
        np.testing.assert_allclose(values, curve(form), 1e-6, 1e-8, err_msg=form_key(form))


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("x2*x*x2/x + x", "C*x2**2+C*x"),
        ("x*sqrt(x2)*gauss(x2+C)", "C*x*gauss(C*x2+C)*sqrt(x2)"),
        ("exp(x)*exp(x2)/(x+x2)", "C*(C*x2+C*x)**-1*exp(C*x2+C*x)"),
        ("log(x-x2)+x2*sqrt(x2)", "C*log(C*x2+C*x)+C*x2*sqrt(x2)"),
    ],
)
@pytest.mark.parametrize("origins", [[0, 0], [0, 1990], [-40, 0]])
def test_a_form_may_have_several_variables(text, key, origins):
    rng, form = np.random.default_rng(0), read_form(text)
    assert form_key(form) == key
    form = with_values(form, iter(rng.uniform(-2, 2, len(form_values(form))).tolist()))
    points = rng.uniform(0.1, 1, (20, 2))
    values = in_other_units(form, points, origins, np.array([7.0, 0.02]), 300.0)
    np.testing.assert_allclose(values, curve(form, points), 1e-6)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1, 10, [0]),
        (1993, 2024, [0, 2000]),
        (-412, -403, [0, -410]),
        (1.7e9, 1.7e9 + 60, [0, 1.7e9]),
    ],
)
def test_far_off_x_is_also_counted_from_a_round_number(low, high, expected):
    assert np.ravel(origins_to_try(np.array([[low], [high]], float))).tolist() == expected


def test_several_far_off_variables_cost_one_more_search_in_all():
    X = np.array([[1993.0, 1, -412], [2024, 10, -403]])
    assert np.array(origins_to_try(X)).tolist() == [[0, 0, 0], [2000, 0, -410]]
