"""A fitted formula: one tree, which is both what is printed and what is computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from askfit.engine.estimate import Estimate
from askfit.engine.points import Points
from askfit.engine.readable import readable, with_exact_exponents
from askfit.engine.tidy import rounded, substituted, tidied
from askfit.expr.infix import to_text
from askfit.expr.program import evaluate
from askfit.expr.tree import MINUS_ONE, ONE, ZERO, Node, X, number, shared

CHUNK = 20_000  # points evaluated at once


class Constant(NamedTuple):
    name: str
    value: float
    stderr: float  # not finite where the data do not determine it
    tidied: bool = False  # set to a short number; `stderr` is that of before


@dataclass(frozen=True)
class Formula:
    tree: Node
    template: Node  # the same with shared(i) for constants[i]
    constants: tuple[Constant, ...]
    rss: float  # unweighted
    chi2: float | None  # with sigmas only
    nats: float | None = None  # above the chosen formula's

    @classmethod
    def as_written(cls, estimate: Estimate, names: Sequence[str]) -> Self:
        """The user's own model keeps every constant at full precision."""
        numbers = dict(enumerate(map(number, estimate.values)))
        listed = map(Constant, names, estimate.values.tolist(), estimate.standard_errors().tolist())
        tree = substituted(estimate.template, numbers)
        return cls._measured(tree, estimate.template, tuple(listed), estimate.points)

    @classmethod
    def tidily(cls, estimate: Estimate, nats: float) -> Self:
        final, fixed = tidied(estimate)
        values, before, after = rounded(final), estimate.standard_errors(), final.standard_errors()
        numbers = dict(enumerate(map(number, values))) | fixed
        # A weight of 1 or an offset of 0 vanishes from the formula.
        listed = [index for index in estimate.used if numbers[index] not in (ZERO, ONE, MINUS_ONE)]
        constants = tuple(
            Constant(
                f"c{place + 1}",
                float(values[index]),
                float((before if index in fixed else after)[index]),
                index in fixed,
            )
            for place, index in enumerate(listed)
        )
        names = numbers | {index: shared(place) for place, index in enumerate(listed)}
        tree, template = (substituted(estimate.template, leaves) for leaves in (numbers, names))
        return cls._measured(tree, readable(template), constants, estimate.points, nats)

    @classmethod
    @np.errstate(all="ignore")
    def _measured(
        cls,
        tree: Node,
        template: Node,
        constants: tuple[Constant, ...],
        points: Points,
        nats: float | None = None,
    ) -> Self:
        tree = readable(tree)
        residuals = points.y - values_at(tree, points.x)
        chi2 = None if points.sigma is None else float(np.sum((residuals / points.sigma) ** 2))
        return cls(tree, template, constants, float(np.sum(residuals**2)), chi2, nats)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return values_at(self.tree, x)

    def text(self, x_name: str = "x") -> str:
        return to_text(self.tree, {X: x_name})

    def template_text(self, x_name: str = "x") -> str:
        names = {shared(place): constant.name for place, constant in enumerate(self.constants)}
        return to_text(self.template, names | {X: x_name})

    def sympy_text(self) -> str:
        """SymPy turns exp(0.5*(x - 2000)) into 5e-435*exp(0.5*x), unless it is given fractions."""
        return to_text(with_exact_exponents(self.tree), {X: "x"})


def values_at(tree: Node, x: np.ndarray) -> np.ndarray:
    chunks = np.array_split(x, len(x) // CHUNK + 1)
    return np.concatenate([evaluate(tree, chunk[:, None]) for chunk in chunks])
