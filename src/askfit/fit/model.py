"""A `Model` is a fitted formula in the user's units, with its constants and their covariance.

A formula appears as two expression trees. Its *template* has a leaf `shared(i)` for constant number
i, and its *tree* has the fitted numbers in their places. The tree is both printed and evaluated.

The functions at the end handle two things that least squares cannot handle alone. Bounds on
constants are written into the template as min and max, so that the solver needs no constraints.
A constant that positions a jump has no gradient, so the gaps between rows are tried one by one.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.dataset import Dataset, default_names
from askfit.error_models import EXACT_MARGIN
from askfit.expr.program import evaluate, evaluate_with_jacobian
from askfit.expr.readable import folded, for_sympy, latex_name, to_latex, with_exact_exponents
from askfit.expr.text import to_text
from askfit.expr.tree import Node, apply, number, shared, shared_in, variable, with_shared
from askfit.solve.covariance import Covariance

CONFIDENCE_LEVEL = 0.95  # Intervals have this level, unless another is asked for.
STEP_MARGIN = 1e-4  # A probability within this of 0 or 1 lies on the flat part of a step.
JUMP_OPERATORS = ("step", "sign")
# A jump is tried in these gaps, counted from its present one: all near ones, and fewer farther off.
GAP_OFFSETS = np.unique(np.outer([-1, 0, 1], np.geomspace(1, 1e6, 45).round().astype(int)))

Bounds = Mapping[int, tuple[float, float]]  # The key is a constant's index. An open end is inf.


class Constant(NamedTuple):
    """A constant is one of a formula's fitted numbers, or a quantity derived from them.

    All values are in the user's units. The fields' names are keys of a saved fit.
    """

    name: str
    value: float
    stderr: float  # It is not finite where the data do not determine the constant.
    tidied: bool = False  # It was rounded to a short number. Its error is the unrounded fit's.
    fixed: bool = False  # The user gave its value.
    low: float = math.nan  # These are the ends of its interval. An open end is infinite.
    high: float = math.nan
    free_value: float = math.nan  # If any constant was rounded, this is the unrounded estimate.

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        """Return the constant that `to_json` wrote. A null is an open end, or else unknown."""
        given = {key: value for key, value in record.items() if value is not None}
        ends = {}
        if "stderr" in given and "low" in record:
            ends = {"low": -math.inf, "high": math.inf}
        fields: dict[str, Any] = {"value": math.nan, "stderr": math.nan} | ends | given
        return cls(**{key: fields[key] for key in cls._fields if key in fields})

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        numbers = "value", "stderr", "low", "high", "free_value"
        return self._asdict() | {key: finite(getattr(self, key)) for key in numbers}


@dataclass(frozen=True, eq=False)
class Model:
    """A model holds a fitted formula, its constants, and the data that it was fitted to."""

    tree: Node  # the formula with numbers
    template: Node  # the formula with shared(i) for constants[i]
    constants: tuple[Constant, ...]
    covariance: np.ndarray  # (constants, constants), NaN where it is not determined
    data: Dataset  # the rows, with the error model that was assumed
    # Only a search sets the next three.
    nats: float | None = None  # the description length, less that of the chosen model
    form: str = ""  # the key of the formula's form, such as "C*x+C"
    form_nats: float = 0.0  # the description length of that form alone
    shown: Node | None = None  # This is `tree` with fewer digits, for printing.
    bounds: Bounds = field(default_factory=dict)
    # This is the fit with nothing rounded. Its constants begin with these, in the same order.
    unrounded: "Model | None" = None
    form_exponents: int = 0  # This many of the last constants are exponents that the form fixed.
    # Once correlated or unequal errors are allowed for, this takes the place of `plain_factor`.
    widened_factor: np.ndarray | None = None

    @property
    def size(self) -> int:
        """Return the number of constants that the form has."""
        return len(self.constants) - self.form_exponents

    @property
    def names(self) -> list[str]:
        """Return the names of the constants."""
        return [constant.name for constant in self.constants]

    @property
    def values(self) -> np.ndarray:
        """Return the values of the constants, (constants,)."""
        return np.array([constant.value for constant in self.constants], np.float64)

    @property
    def limits(self) -> np.ndarray:
        """Return the lower and the upper bounds of the constants, (2, constants)."""
        return limits_of(self.bounds, len(self.constants))

    @property
    def unused(self) -> list[str]:
        """Return the names of the inputs that do not appear in the formula."""
        nodes = set(self.tree.walk())
        return [c.name for i, c in enumerate(self.data.x_columns) if variable(i) not in nodes]

    def with_fixed_values(self, tree: Node) -> Node:
        """Return `tree`, an expression in the constants, with numbers for those that are fixed."""
        fixed = {i: number(c.value) for i, c in enumerate(self.constants) if c.fixed}
        return with_shared(tree, fixed)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return y, (rows,), at `X`, (rows, variables). It may be NaN or infinite."""
        return evaluate(self.tree, X)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Return y less the predicted y, (rows,), on the working values if there are any."""
        return self.data.y - self.predict(self.data.X)

    @cached_property
    def measured_residuals(self) -> np.ndarray:
        """Return the measured y less the predicted y, (rows,), to first order in errors of x."""
        if self.data.x_sigma is not None:
            return self.residuals
        return self.residuals + (self.data.measured.y - self.data.y)

    @cached_property
    @np.errstate(over="ignore")
    def rss(self) -> float:
        """Return the unweighted residual sum of squares."""
        return float(np.sum(self.measured_residuals**2))

    @cached_property
    @np.errstate(over="ignore")
    def weighted_rss(self) -> float:
        """Return the sum of squares of the weighted residuals."""
        return float(np.sum((self.residuals * self.data.noise.weights) ** 2))

    @property
    def chi2(self) -> float | None:
        """Return the sum of squares in units of the sigmas, or None if there are no sigmas."""
        return self.weighted_rss if self.data.noise.has_sigmas else None

    @property
    def misfit(self) -> float:
        """Return the weighted sum of squares, or 0 if that is only floating-point error."""
        exact_rss = EXACT_MARGIN * self.data.noise.perfect_rss
        return self.weighted_rss if self.weighted_rss > exact_rss else 0.0

    @property
    def dof(self) -> int:
        """Return the number of rows, less the constants that are neither rounded nor fixed."""
        return len(self.data) - sum(not (c.tidied or c.fixed) for c in self.constants)

    @cached_property
    def variance(self) -> float:
        """Return the variance of the weighted residuals, or NaN if it cannot be estimated."""
        return self.data.noise.variance_for_intervals(self.weighted_rss, self.dof)

    @property
    def dof_of_variance(self) -> float:
        """Return the degrees of freedom of Student's t. They are infinite if sigmas are trusted."""
        if self.data.subjects is not None:
            return min(len(set(self.data.subjects)) - 1, self.dof)
        if not self.data.noise.is_known:
            return self.dof
        # Only the excess over the sigmas is estimated, so Satterthwaite's formula counts only that.
        excess = 1 - 1 / self.variance
        return self.dof / excess**2 if excess > 0 else math.inf

    @cached_property
    def is_separated(self) -> bool:
        """Return whether a curve of proportions has become a step, whose slope has no estimate.

        It is then between 0 and 1 at one point at most, which is known as separation.
        """
        if self.data.noise.kind != "binomial" or not np.ptp(self.data.y):
            return False
        is_inside = np.abs(self.predict(self.data.X) - 0.5) < 0.5 - STEP_MARGIN
        return len(np.unique(self.data.X[is_inside], axis=0)) < min(len(self.data) - self.dof, 2)

    @property
    def widening(self) -> float:
        """Return the largest ratio of a standard error to that of plain least squares."""
        free = self.unrounded or self
        plain = np.hypot.reduce(free.unit_covariance.factor, axis=1, initial=0)
        plain *= 1 if free.data.noise.is_known else math.sqrt(free.variance)
        pairs = zip(free.constants, plain.tolist(), strict=True)
        ratios = [c.stderr / error for c, error in pairs if error > 0 and math.isfinite(c.stderr)]
        return max(ratios, default=1.0) if free.misfit else 1.0

    @cached_property
    def jacobian(self) -> np.ndarray:
        """Return the weighted Jacobian, (rows, constants). It is zero for a fixed constant."""
        jacobian = evaluate_with_jacobian(self.template, self.data.X, self.values)[1]
        is_fixed = [constant.fixed for constant in self.constants]
        return np.where(is_fixed, 0, jacobian) * self.data.noise.weights[:, None]

    @cached_property
    def unit_covariance(self) -> Covariance:
        """Return the constants' covariance for independent errors with a variance of 1."""
        return Covariance.of(self.jacobian.T)

    @property
    def plain_factor(self) -> np.ndarray:
        """Return F, (constants, directions), so that F F' is the covariance for independent errors.

        There is one direction for each combination of constants that the data determine.
        """
        return self.unit_covariance.factor * math.sqrt(self.variance)

    @property
    def deviance(self) -> float:
        """Return -2*log(likelihood) - n*(1 + log(2*pi)), which is n*log(RSS/n) for equal errors."""
        noise, rows = self.data.noise, len(self.data)
        rss = max(self.weighted_rss, noise.perfect_rss)
        deviance = rss - rows if noise.is_known else rows * math.log(rss / rows + 1e-300)
        deviance += 2 * noise.likelihood_correction(self.data.y - self.residuals)
        return deviance - 2 * float(np.log(noise.weights).sum())

    @property
    def n_estimated(self) -> int:
        """Return the number of parameters for AICc, with rounded ones and the error model's."""
        fitted = sum(not constant.fixed for constant in self.constants[: self.size])
        return fitted + self.data.noise.n_estimated

    def text(self, with_numbers: bool = True) -> str:
        """Return the formula in the columns' names, with the constants' values or their names."""
        return self.spell((self.shown or self.tree) if with_numbers else self.template)

    def spell(self, part: Node) -> str:
        """Return any part of the formula as text, in the names of the columns and constants."""
        return self._text(part, [column.in_formula for column in self.data.x_columns])

    def latex(self, with_numbers: bool = True) -> str:
        """Return the equation for LaTeX's math mode. A fixed constant always shows its value."""
        tree = (self.shown or self.tree) if with_numbers else self.with_fixed_values(self.template)
        x_names = [column.name for column in self.data.x_columns]
        right = to_latex(tree if with_numbers else folded(tree), x_names, self.names)
        return f"{latex_name(self.data.y_column.name)} = {right}"

    def to_json(self) -> dict[str, Any]:
        """Return the model as JSON values. "formula" and "template" are in x or x1, x2, ..."""
        names = default_names(self.data.variables)
        return {
            "formula": self._text(for_sympy(with_exact_exponents(self.tree)), names),
            "template": self._text(for_sympy(self.template), names),
            "text": self.text(),
            "template_text": self.text(with_numbers=False),
            "latex": self.latex(),
            "template_latex": self.latex(with_numbers=False),
            "rss": finite(self.rss),
            "chi2": finite(self.chi2),
            "nats": finite(self.nats),
            "size": self.size,
            "constants": [constant.to_json() for constant in self.constants],
        }

    def _text(self, tree: Node, x_names: Sequence[str]) -> str:
        names = {shared(index): constant.name for index, constant in enumerate(self.constants)}
        return to_text(tree, names | {variable(i): name for i, name in enumerate(x_names)})


def finite(value: float | None) -> float | None:
    """Return the value if it is finite, and otherwise None, since JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None


def with_values(template: Node, values: Iterable[float]) -> Node:
    """Return the template with these numbers in place of its constants."""
    return with_shared(template, dict(enumerate(map(number, values))))


def clamped(template: Node, bounds: Bounds) -> Node:
    """Return the template with each bounded constant c written as min(max(c, low), high).

    Beyond its bounds, a constant then has no gradient.
    """
    leaves = {}
    for index, (low, high) in bounds.items():
        leaf = apply("max", shared(index), number(low)) if low > -math.inf else shared(index)
        leaves[index] = apply("min", leaf, number(high)) if high < math.inf else leaf
    return with_shared(template, leaves)


def unclamped(template: Node, bounds: Bounds) -> Node:
    """Return the template without the min and max that `clamped` wrote into it."""
    plain = {clamped(shared(index), bounds): shared(index) for index in bounds}

    def undo(node: Node) -> Node:
        return plain.get(node) or node._replace(args=tuple(map(undo, node.args)))

    return undo(template)


def limits_of(bounds: Bounds, size: int) -> np.ndarray:
    """Return the lower and the upper bounds of all `size` constants, (2, size)."""
    ends = [bounds.get(index, (-math.inf, math.inf)) for index in range(size)]
    return np.array(ends).reshape(size, 2).T


def has_jump(template: Node) -> bool:
    """Return whether the formula contains a step or a sign function."""
    return any(node.op in JUMP_OPERATORS for node in template.walk())


@np.errstate(all="ignore")
def find_jumps(template: Node, values: np.ndarray, X: np.ndarray) -> dict[int, np.ndarray]:
    """Return the breakpoints of each constant that only positions a jump, by its index.

    The breakpoints are the constant's values at which a row of `X` changes sides, in ascending
    order. Within a gap between two of them, the fit does not depend on the constant.
    """
    arguments = [node.args[0] for node in template.walk() if node.op in JUMP_OPERATORS]
    if not arguments:
        return {}
    uses, uses_in_jumps = _count_uses([template]), _count_uses(arguments)
    breakpoints = {}
    for argument in arguments:
        level, jacobian = evaluate_with_jacobian(argument, X, values)
        is_covered = np.zeros(len(X), bool)  # Each group has a constant for its own rows.
        for index in reversed(shared_in(argument)):
            if uses[index] == uses_in_jumps[index] and not jacobian[is_covered, index].any():
                is_covered |= jacobian[:, index] != 0
                # One Newton step is exact where the constant enters linearly.
                roots = values[index] - level / jacobian[:, index]
                if len(roots := np.unique(roots[np.isfinite(roots)])) > 1:
                    breakpoints[index] = roots
    return breakpoints


def gaps_near(breakpoints: np.ndarray, value: float) -> np.ndarray:
    """Return the midpoints of gaps around `value`. The nearest comes first, so it wins a tie."""
    offsets = GAP_OFFSETS[np.argsort(np.abs(GAP_OFFSETS), kind="stable")]
    right = (breakpoints.searchsorted(value) + offsets).clip(1, len(breakpoints) - 1)
    right = np.array([*dict.fromkeys(right)])
    return (breakpoints[right] + breakpoints[right - 1]) / 2


def gap_at(breakpoints: np.ndarray, value: float) -> float:
    """Return the width of the gap that holds `value`. It is infinite beyond all the rows."""
    right = int(breakpoints.searchsorted(value))
    is_inside = 0 < right < len(breakpoints)
    return float(breakpoints[right] - breakpoints[right - 1]) if is_inside else math.inf


def _count_uses(trees: list[Node]) -> Counter[int]:
    """Count how often each constant appears in these trees, by its index."""
    return Counter(int(node.value) for tree in trees for node in tree.walk() if node.op == "shared")
