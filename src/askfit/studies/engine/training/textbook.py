"""Random forms of the kind that science textbooks use, with constants that show their shape."""

from collections.abc import Mapping

import numpy as np

from askfit.engine.forms.form import Form, form_values
from askfit.engine.forms.trees import read_form

MOST_CONSTANTS = 12

# Shapes, each with how often it is drawn. P and Q stand for polynomials.
POWERS = {"x": 6, "x**2": 4, "x**3": 1.5, "1/x": 2.5, "1/x**2": 1, "sqrt(x)": 2.5, "x**C": 7}
SHAPES = POWERS | {
    # roots and logarithms
    "(C*x+C)**C": 3,
    "sqrt(P)": 2,
    "1/sqrt(P)": 1.2,
    "abs(C*x+C)": 0.5,
    "log(C*x)": 4,
    "log(P)": 3.5,
    # growth and decay
    "exp(C*x)": 10,
    "rise(C*x)": 3,
    "exp(C/x)": 1.5,
    "exp(C/(C*x+C))": 0.7,
    "exp(C*x**C)": 1.5,
    "rise(C*x**C)": 0.7,
    "1/rise(C*x)": 0.5,
    "1/rise(C/x)": 0.2,
    "rise(C*x+C)**2": 0.3,
    # ratios
    "1/(C*x+C)": 3,
    "x/(C*x+C)": 4,
    "1/(C*x+C)**2": 0.7,
    "1/Q": 2.5,
    "x/Q": 1.5,
    "P/Q": 4,
    "Q/P": 1.5,
    "1/(C*x**C+C)": 2,
    # peaks
    "gauss(C*x+C)": 6,
    "gauss(C*x)": 1.5,
    "gauss(C*log(C*x))": 0.8,
    "1/(C*(C*x+C)**2+C)": 2,
    "exp(C*abs(C*x+C))": 0.3,
    # steps
    "logistic(C*x+C)": 5,
    "tanh(C*x)": 1.2,
    "tanh(C*x+C)": 0.8,
    "atan(C*x)": 0.6,
    "atan(C*x+C)": 0.6,
    "exp(C*exp(C*x))": 1.2,
    "(C*exp(C*x)+C)**C": 0.6,
    # waves
    "sin(C*x+C)": 6,
    "sin(C*x)": 3,
    "cos(C*x)": 2,
    "sin(C*x)**2": 0.4,
    "sin(C*x)/x": 0.6,
    "sin(Q)": 0.8,
    "exp(C*x)*sin(C*x+C)": 3,
    "exp(C*x)*sin(C*x)": 1,
    "exp(C*x)*cos(C*x)": 1,
}
OUTER = {"sin": 3, "cos": 2, "exp": 3, "log": 3, "sqrt": 2, "1/": 3, "tanh": 0.5}
BASELINES = {"": 45, "+C": 42, "+C*x+C": 8, "+C*x": 3, "+Q": 2}


def draw_form(rng: np.random.Generator) -> Form:
    """A few shapes on a baseline, with every value unknown."""
    while True:
        form = read_form(_with_polynomials(_draw_text(rng), rng))
        if len(form_values(form)) <= MOST_CONSTANTS:
            return form


def _draw_text(rng: np.random.Generator) -> str:
    if rng.random() < 0.07:
        return _polynomial(rng, int(rng.integers(1, 9)))
    terms = [_draw_term(rng)]
    while len(terms) < 4 and rng.random() < 0.3:
        # Several peaks, decays or waves are as common as a mixture.
        terms.append(terms[-1] if rng.random() < 0.4 else _pick(SHAPES, rng))
    return "+".join(f"C*({term})" for term in terms) + _pick(BASELINES, rng)


def _draw_term(rng: np.random.Generator) -> str:
    shape = _pick(SHAPES, rng)
    match _pick({"plain": 80, "power": 9, "product": 6, "nested": 5}, rng):
        case "power":
            return f"({_pick(POWERS, rng)})*({shape})"
        case "product":
            return f"({_pick(SHAPES, rng)})*({shape})"
        case "nested":
            return f"{_pick(OUTER, rng)}(C*({shape}){_pick({'': 1, '+C': 1}, rng)})"
    return shape


def _with_polynomials(text: str, rng: np.random.Generator) -> str:
    for name, degrees in [("P", [1, 1, 1, 2, 2, 3]), ("Q", [2, 2, 2, 2, 3, 4])]:
        text = text.replace(name, f"({_polynomial(rng, int(rng.choice(degrees)))})")
    return text


def _polynomial(rng: np.random.Generator, degree: int) -> str:
    kept = 1.0 if rng.random() < 0.6 else 0.6
    lower = [power for power in range(degree) if rng.random() < kept] or [0]
    return "+".join(f"C*x**{power}" for power in [degree, *lower])


def _pick(weights: Mapping[str, float], rng: np.random.Generator) -> str:
    edges = np.cumsum(list(weights.values()))
    return list(weights)[int(edges.searchsorted(rng.random() * edges[-1]))]


def draw_range(rng: np.random.Generator) -> tuple[float, float]:
    """From zero, from above it, or across it."""
    lows = [0.0, rng.uniform(0.01, 0.15), rng.uniform(0.15, 0.7), -1.0, rng.uniform(-1, 0)]
    return float(rng.choice(lows, p=[0.3, 0.3, 0.17, 0.17, 0.06])), 1.0
