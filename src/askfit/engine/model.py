"""A fitted formula. One tree is both what is printed and what is computed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from askfit.engine.dataset import Dataset, plain_names
from askfit.expr.latex import latex_name, to_latex
from askfit.expr.program import evaluate
from askfit.expr.readable import for_sympy, with_exact_exponents
from askfit.expr.text import to_text
from askfit.expr.tree import Node, shared, variable


class Constant(NamedTuple):
    """One of a formula's fitted numbers, in the user's units."""

    name: str
    value: float
    stderr: float  # not finite where the data do not determine it
    tidied: bool = False  # set to a short number; `stderr` is that of before


@dataclass(frozen=True, eq=False)
class Model:
    """A formula in the user's units, with its constants, and the data that it was fitted to."""

    tree: Node  # with numbers
    template: Node  # the same, with shared(i) for constants[i]
    constants: tuple[Constant, ...]
    covariance: np.ndarray  # (constants, constants); 0 for a tidied one, NaN if not determined
    data: Dataset  # with the noise that was assumed
    nats: float | None = None  # its description length above the chosen model's, after a search
    form: str = ""  # its key, after a search

    def predict(self, X: np.ndarray) -> np.ndarray:
        """y: (rows,) at X: (rows, variables). NaN or infinite wherever the formula is."""
        return evaluate(self.tree, X)

    @cached_property
    def residuals(self) -> np.ndarray:
        """(rows,) measured minus predicted."""
        return self.data.y - self.predict(self.data.X)

    @cached_property
    @np.errstate(over="ignore")
    def rss(self) -> float:
        """The unweighted sum of squares."""
        return float(np.sum(self.residuals**2))

    @cached_property
    @np.errstate(over="ignore")
    def chi2(self) -> float | None:
        """The sum of squares in units of the sigmas, where there are any."""
        noise = self.data.noise
        return float(np.sum((self.residuals * noise.weights) ** 2)) if noise.has_sigmas else None

    @property
    def unused(self) -> list[str]:
        """The names of the inputs that the formula does not have."""
        nodes = set(self.tree.walk())
        return [c.name for i, c in enumerate(self.data.x_columns) if variable(i) not in nodes]

    def text(self, with_numbers: bool = True) -> str:
        """For people, in the columns' names, and with the constants' values or else their names."""
        return self.spell(self.tree if with_numbers else self.template)

    def spell(self, part: Node) -> str:
        """Any part of the formula, in the same way."""
        return self._text(part, [column.in_formula for column in self.data.x_columns])

    def latex(self, with_y: bool = False) -> str:
        """For math mode, in the columns' names. `with_y` makes it an equation."""
        right = to_latex(self.tree, [column.name for column in self.data.x_columns])
        return f"{latex_name(self.data.y_column.name)} = {right}" if with_y else right

    def to_json(self) -> dict[str, Any]:
        """Plain values. The formulas are in `plain_names`, for SymPy to read."""
        names = plain_names(self.data.variables)
        return {
            "formula": self._text(for_sympy(with_exact_exponents(self.tree)), names),
            "template": self._text(for_sympy(self.template), names),
            "rss": _finite(self.rss),
            "chi2": _finite(self.chi2),
            "nats": _finite(self.nats),
            "constants": [c._asdict() | {"stderr": _finite(c.stderr)} for c in self.constants],
        }

    def _text(self, tree: Node, x_names: Sequence[str]) -> str:
        names = {shared(place): constant.name for place, constant in enumerate(self.constants)}
        return to_text(tree, names | {variable(i): name for i, name in enumerate(x_names)})


def _finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None
