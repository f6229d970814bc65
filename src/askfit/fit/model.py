"""Bounds on a formula's constants. They are written into its tree, so the solver needs none.

Where a formula jumps. The data say only between which rows that is.

A fitted formula. One tree is both what is printed and what is computed.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from askfit.dataset import Dataset, default_names
from askfit.expr.program import evaluate, evaluate_with_jacobian
from askfit.expr.readable import for_sympy, latex_name, to_latex, with_exact_exponents
from askfit.expr.text import to_text
from askfit.expr.tree import Node, apply, number, shared, shared_in, variable, with_shared
from askfit.solve.covariance import Covariance

Bounds = Mapping[int, tuple[float, float]]  # by a constant's index. An open end is infinite


def clamped(template: Node, bounds: Bounds) -> Node:
    """With each bounded constant held between its ends. Beyond them, it has no slope."""
    leaves = {}
    for index, (low, high) in bounds.items():
        leaf = apply("max", shared(index), number(low)) if low > -math.inf else shared(index)
        leaves[index] = apply("min", leaf, number(high)) if high < math.inf else leaf
    return with_shared(template, leaves)


def unclamped(template: Node, bounds: Bounds) -> Node:
    """The inverse of `clamped`."""
    plain = {clamped(shared(index), bounds): shared(index) for index in bounds}

    def undo(node: Node) -> Node:
        return plain.get(node) or node._replace(args=tuple(map(undo, node.args)))

    return undo(template)


def limits_of(bounds: Bounds, size: int) -> np.ndarray:
    """(2, constants): the lowest and the highest value of each."""
    ends = [bounds.get(index, (-math.inf, math.inf)) for index in range(size)]
    return np.array(ends).reshape(size, 2).T


# The gaps that are tried, counted from the present one: the near ones, and ever fewer farther off.
OFFSETS = np.unique(np.outer([-1, 0, 1], np.geomspace(1, 1e6, 45).round().astype(int)))


@np.errstate(all="ignore")
def find_jumps(template: Node, values: np.ndarray, X: np.ndarray) -> dict[int, np.ndarray]:
    """For each constant that only places a jump, the sorted values at which a row changes sides."""
    arguments = [node.args[0] for node in template.walk() if node.op in ("step", "sign")]
    if not arguments:
        return {}
    everywhere, inside = (_uses(trees) for trees in ([template], arguments))
    flips = {}
    for argument in arguments:
        level, slopes = evaluate_with_jacobian(argument, X, values)
        is_placed = np.zeros(len(X), bool)  # Groups have a constant each, for their own rows.
        for index in reversed(shared_in(argument)):
            if everywhere[index] == inside[index] and not slopes[is_placed, index].any():
                is_placed |= slopes[:, index] != 0
                found = values[index] - level / slopes[:, index]  # exact where it enters linearly
                if len(found := np.unique(found[np.isfinite(found)])) > 1:
                    flips[index] = found
    return flips


def _uses(trees: list[Node]) -> Counter[int]:
    return Counter(int(node.value) for tree in trees for node in tree.walk() if node.op == "shared")


def gaps_near(flips: np.ndarray, value: float) -> np.ndarray:
    """The middles of gaps around `value`, the nearest first, so that it wins a tie."""
    offsets = OFFSETS[np.argsort(np.abs(OFFSETS), kind="stable")]
    right = [*dict.fromkeys((flips.searchsorted(value) + offsets).clip(1, len(flips) - 1))]
    return (flips[right] + flips[np.subtract(right, 1)]) / 2


def gap_at(flips: np.ndarray, value: float) -> float:
    """The width of the gap that `value` is in. It is infinite beyond all the rows."""
    right = int(flips.searchsorted(value))
    return float(flips[right] - flips[right - 1]) if 0 < right < len(flips) else math.inf


LEVEL = 0.95  # of an interval, unless another is asked for


class Constant(NamedTuple):
    """One of a formula's fitted numbers, in the user's units."""

    name: str
    value: float
    stderr: float  # not finite where the data do not determine it
    tidied: bool = False  # It was rounded to a short number. Its error is that of the free fit.
    fixed: bool = False  # by the user
    low: float = math.nan  # the ends of its interval, infinite where it is open
    high: float = math.nan
    free_value: float = math.nan  # its estimate with nothing rounded, if anything was

    def to_json(self) -> dict[str, Any]:
        """Plain values."""
        numbers = "value", "stderr", "low", "high", "free_value"
        return self._asdict() | {key: finite(getattr(self, key)) for key in numbers}


@dataclass(frozen=True, eq=False)
class Model:
    """A formula in the user's units, with its constants, and the data that it was fitted to."""

    tree: Node  # with numbers
    template: Node  # the same, with shared(i) for constants[i]
    constants: tuple[Constant, ...]
    covariance: np.ndarray  # (constants, constants); NaN if not determined
    data: Dataset  # with the noise that was assumed
    nats: float | None = None  # its description length above the chosen model's, after a search
    form: str = ""  # its key, after a search
    form_nats: float = 0.0  # and what it cost to single that form out
    shown: Node | None = None  # with fewer digits than `tree`, for people
    bounds: Bounds = field(default_factory=dict)
    # This is the fit with nothing rounded. Its constants begin with these, in the same order.
    unrounded: "Model | None" = None
    form_exponents: int = 0  # So many of the last constants are exponents that its form had fixed.
    # Once it allows for correlated or unequal errors, this takes the place of `plain_factor`.
    widened_factor: np.ndarray | None = None

    @property
    def size(self) -> int:
        """The number of constants that its form has."""
        return len(self.constants) - self.form_exponents

    @property
    def names(self) -> list[str]:
        """Of the constants."""
        return [constant.name for constant in self.constants]

    @property
    def values(self) -> np.ndarray:
        """(constants,)"""
        return np.array([constant.value for constant in self.constants], np.float64)

    @property
    def limits(self) -> np.ndarray:
        """(2, constants): their bounds."""
        return limits_of(self.bounds, len(self.constants))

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

    @cached_property
    def misfit(self) -> float:
        """The weighted sum of squares, and zero where that is only rounding."""
        rss = float(np.sum((self.residuals * self.data.noise.weights) ** 2))
        return rss if rss > 1e4 * self.data.noise.perfect_rss else 0.0

    @property
    def dof(self) -> int:
        """The rows less the constants that were left free."""
        return len(self.data) - sum(not (c.tidied or c.fixed) for c in self.constants)

    @property
    def dof_of_variance(self) -> float:
        """The degrees of freedom of Student's t. They are infinite where sigmas are trusted."""
        if not self.data.noise.is_known:
            return self.dof
        # Only the excess over the sigmas is estimated, so Satterthwaite's formula counts only that.
        excess = 1 - 1 / self.variance
        return self.dof / excess**2 if excess > 0 else math.inf

    @cached_property
    def variance(self) -> float:
        """The variance of the weighted residuals. It is NaN if no row is left over to tell it."""
        rss = float(np.sum((self.residuals * self.data.noise.weights) ** 2))
        return self.data.noise.variance_for_intervals(rss, self.dof)

    @cached_property
    def jacobian(self) -> np.ndarray:
        """(rows, constants) the weighted Jacobian, which is zero for a fixed constant."""
        slopes = evaluate_with_jacobian(self.template, self.data.X, self.values)[1]
        is_fixed = [constant.fixed for constant in self.constants]
        return np.where(is_fixed, 0, slopes) * self.data.noise.weights[:, None]

    @cached_property
    def unit_covariance(self) -> Covariance:
        """The constants' covariance for independent errors with a variance of 1."""
        return Covariance.of(self.jacobian.T)

    @property
    def plain_factor(self) -> np.ndarray:
        """(constants, directions) the square root of the covariance for independent errors."""
        return self.unit_covariance.factor * math.sqrt(self.variance)

    @property
    def deviance(self) -> float:
        """-2 log-likelihood - n*(1 + log(2*pi)), which is n*log(RSS/n) for equal errors."""
        noise, rows = self.data.noise, len(self.data)
        rss = max(float(np.sum((self.residuals * noise.weights) ** 2)), noise.perfect_rss)
        own = rss - rows if noise.is_known else rows * math.log(rss / rows + 1e-300)
        own += 2 * noise.likelihood_correction(self.data.y - self.residuals)
        return own - 2 * float(np.log(noise.weights).sum())

    @property
    def n_estimated(self) -> int:
        """The constants that the data chose, rounded or not, and those of the error model."""
        fitted = sum(not constant.fixed for constant in self.constants[: self.size])
        return fitted + self.data.noise.n_estimated

    @property
    def unused(self) -> list[str]:
        """The names of the inputs that the formula does not have."""
        nodes = set(self.tree.walk())
        return [c.name for i, c in enumerate(self.data.x_columns) if variable(i) not in nodes]

    def text(self, with_numbers: bool = True) -> str:
        """For people, in the columns' names, and with the constants' values or else their names."""
        return self.spell(self.shown or self.tree if with_numbers else self.template)

    def spell(self, part: Node) -> str:
        """Any part of the formula, in the same way."""
        return self._text(part, [column.in_formula for column in self.data.x_columns])

    def latex(self, with_y: bool = False) -> str:
        """For math mode, in the columns' names. `with_y` makes it an equation."""
        right = to_latex(self.shown or self.tree, [column.name for column in self.data.x_columns])
        return f"{latex_name(self.data.y_column.name)} = {right}" if with_y else right

    def to_json(self) -> dict[str, Any]:
        """Plain values. The formulas are in `default_names`, for SymPy to read."""
        names = default_names(self.data.variables)
        return {
            "formula": self._text(for_sympy(with_exact_exponents(self.tree)), names),
            "template": self._text(for_sympy(self.template), names),
            "rss": finite(self.rss),
            "chi2": finite(self.chi2),
            "nats": finite(self.nats),
            "constants": [constant.to_json() for constant in self.constants],
        }

    def _text(self, tree: Node, x_names: Sequence[str]) -> str:
        names = {shared(place): constant.name for place, constant in enumerate(self.constants)}
        return to_text(tree, names | {variable(i): name for i, name in enumerate(x_names)})


def finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None
