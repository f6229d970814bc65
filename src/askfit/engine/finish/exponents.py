"""Freeing the exponents that a searched form has fixed.

The search prefers sqrt(x) to x**0.53 where the data allow both. That is a rounding, so intervals
must not take the half as exact.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from askfit.engine.finish.polish import Polished
from askfit.expr.program import evaluate, value_of
from askfit.expr.tree import ONE, Node, apply, number, shared, shared_in

HALF = apply("div", ONE, number(2))


@np.errstate(all="ignore")
def with_free_exponents(
    fit: Polished, first_powers: bool = True
) -> tuple[Polished, dict[int, Node]]:
    """Refit with the form's exponents as further constants. Also return their values, by index.

    A fractional exponent is freed wherever it stands, and a whole one if its base is an input that
    has no other power, which leaves polynomials alone. With `first_powers`, so is an unwritten 1
    in a pure power law. The fit is returned as it is if the data cannot determine them.
    """
    uses = Counter(node for node in fit.template.walk() if node.op == "var")
    outer = list(_outside_functions(fit.template))
    is_power_law = first_powers and _is_power_law(fit.template)
    exponents: dict[int, Node] = {}

    def freed(node: Node, is_base: bool = False) -> Node:
        if node.op == "sqrt":
            base, exponent = node.args[0], HALF
        elif node.op == "pow":
            base, exponent = node.args
        elif node.op == "var" and is_power_law and not is_base:
            base, exponent = node, ONE
        else:
            return node._replace(args=tuple(freed(arg, is_base) for arg in node.args))
        is_fixed = not (exponent.has_variable or shared_in(exponent))
        is_lone = uses[base] == 1 or (uses[base] and outer.count(base) == 1 and node in outer)
        could_differ = is_fixed and (is_lone or value_of(exponent) % 1 != 0)
        if could_differ and base.has_variable and evaluate(base, fit.data.X, fit.values).min() >= 0:
            exponents[index := len(fit.values) + len(exponents)] = exponent
            return apply("pow", freed(base, is_base=True), shared(index))
        return node._replace(args=tuple(freed(arg, is_base=True) for arg in node.args))

    template = freed(fit.template)
    if not exponents or len(fit.data) <= len(fit.used) + len(exponents):
        return fit, {}
    free = Polished.of(
        template, np.append(fit.values, [*map(value_of, exponents.values())]), fit.data
    )
    is_sound = free.rss <= fit.rss * (1 + 1e-9) and free.unit_covariance.determined.all()
    return (free, exponents) if is_sound else (fit, {})


def _outside_functions(node: Node) -> Iterator[Node]:
    yield node
    if node.op in ("add", "sub", "mul", "div", "neg", "sqrt", "pow"):
        for arg in node.args:
            yield from _outside_functions(arg)


def _is_power_law(node: Node) -> bool:
    if node.op in ("mul", "div", "neg", "sqrt", "pow"):
        return all(map(_is_power_law, node.args)) and not (
            node.op == "pow" and node.args[1].has_variable
        )
    return not node.args
