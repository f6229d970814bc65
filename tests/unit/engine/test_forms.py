import numpy as np
import pytest

from askfit.engine import moves
from askfit.engine.forms import filled, key, normal, redundant_constants, values
from askfit.engine.frame import Candidate, Frame, origins
from askfit.engine.notation import read_form, to_tree
from askfit.engine.points import Points
from askfit.engine.proposer import load_proposer
from askfit.engine.units import in_user_units
from askfit.engine_study.textbook import draw_form
from askfit.expr.program import evaluate

X = np.linspace(0.11, 1, 12)[:, None]


def random_forms(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        form = draw_form(rng)
        yield filled(form, iter(rng.uniform(-2, 2, len(values(form))).tolist()))


def curve(form, x=X):
    return evaluate(to_tree(form), x, np.array(values(form)))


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
def test_spellings_of_one_form_share_a_key(text, expected):
    assert key(read_form(text)) == expected


@pytest.mark.parametrize(
    ("text", "free"), [("x/(x+C)", 2), ("(x+C)/(x**2+x+C)", 4), ("(x+C)**C+C", 4), ("x**C", 2)]
)
def test_redundant_constants_are_not_counted(text, free):
    form = read_form(text)
    assert len(values(form)) - redundant_constants(form) == free


def test_every_key_of_the_shipped_library_is_in_normal_form():
    keys = load_proposer().keys[::7]
    assert [key(read_form(text)) for text in keys] == keys


def test_normalising_a_neighbour_keeps_its_function():
    compared = 0
    for form in random_forms(60):
        for neighbour in [*moves.simpler(form), *moves.richer(form)]:
            tidy = normal(neighbour)
            assert key(normal(tidy)) == key(tidy)
            if np.isfinite([*values(neighbour), *values(tidy)]).all() and "pow" not in key(tidy):
                np.testing.assert_allclose(curve(tidy), curve(neighbour), 1e-7, 1e-9)
                compared += 1
    assert compared > 500


@pytest.mark.parametrize(("origin", "x_unit", "y_unit"), [(0, 3e8, 1e-20), (1990, 30, 5)])
def test_rewriting_in_the_users_units_keeps_the_function(origin, x_unit, y_unit):
    x = origin + x_unit * X[:, 0]
    frame = Frame(Points.of(x, y_unit * X[:, 0]), origin, None)
    for form in random_forms(300):
        candidate = Candidate(0, "", form, np.array(values(form)), 0, 0, frame)
        template, constants = in_user_units(candidate, x)
        found = evaluate(template, x[:, None], constants) / frame.y_unit
        np.testing.assert_allclose(found, curve(form), 1e-6, 1e-8, err_msg=key(form))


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
    assert origins(np.array([low, high], float)) == expected
