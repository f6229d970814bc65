"""Tables from named laws with random constants, for which the truth is known."""

from typing import NamedTuple

import numpy as np

from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.laws import find_law
from askfit.expr.program import evaluate
from askfit.solve.separable import WEIGHT, separate

# The range of each constant, for x from 0.2 to 10. Every curve stays above zero.
CONSTANTS: dict[str, list[tuple[float, float]]] = {
    "linear": [(0.5, 3), (2, 10)],
    "quadratic": [(0.1, 0.5), (-1, 1), (4, 10)],
    "power": [(1, 5), (0.3, 1.8)],
    "logarithmic": [(1, 2), (4, 8)],
    "decay": [(5, 20), (0.1, 0.4)],
    "decay-to-plateau": [(5, 20), (0.3, 0.9), (1, 4)],
    "association": [(5, 20), (0.2, 0.8)],
    "logistic": [(5, 20), (0.6, 1.2), (3.5, 6)],
    "gompertz": [(5, 20), (2, 4), (0.3, 0.7)],
    "michaelis-menten": [(5, 20), (0.8, 6)],
    "hill": [(5, 20), (1.5, 2.5), (2, 4)],
    "gaussian-baseline": [(5, 20), (3.5, 6.5), (1.2, 2), (1, 4)],
    "lorentzian": [(5, 20), (3.5, 6.5), (1.2, 2.5)],
    "sine": [(1, 3), (6, 10), (-1, 1), (4, 8)],
}
LOW, HIGH = 0.2, 10.0


class Truth(NamedTuple):
    """A law at its true constants."""

    formula: OwnFormula
    values: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return evaluate(self.formula.template, x[:, None], self.values)


def draw_truth(case: int, rng: np.random.Generator) -> Truth:
    """The laws take turns."""
    name = list(CONSTANTS)[case % len(CONSTANTS)]
    return Truth(find_law(name, 1).read(), rng.uniform(*np.transpose(CONSTANTS[name])))


def as_counts(truth: Truth, x: np.ndarray, rng: np.random.Generator) -> Truth:
    """Scaled by its linear constants, so that the largest count is 30 to 3,000."""
    weights = separate(truth.formula.template).parts[:, WEIGHT]
    values = truth.values.copy()
    values[weights] *= 10 ** rng.uniform(1.5, 3.5) / truth(x).max()
    return truth._replace(values=values)


def draw_x(points: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced, and in half of the tables with each moved within its own step."""
    x = np.linspace(LOW, HIGH, points)
    x[1:-1] += (x[1] - x[0]) * rng.uniform(-0.5, 0.5, points - 2) * rng.integers(2)
    return x
