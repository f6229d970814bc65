"""When two skeletons are the same: `C*x1*C*exp(C*x1)+C` and `C+C*exp(C*x1)*x1` are."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from askfit.expr.tree import C, Node, apply, number


@lru_cache(maxsize=1 << 16)
def canonical_skeleton(node: Node) -> Node:
    """Terms and factors in one order, signs dropped, and redundant constants merged.

    Sums and products take any number of arguments here: the result is only for comparing.
    """
    if not node.has_variable:
        return C
    if node.op in ("add", "sub"):
        return _sum(node)
    if node.op in ("mul", "div", "neg") or _is_whole_power(node):
        return _product(node)
    node = node._replace(args=tuple(canonical_skeleton(arg) for arg in node.args))
    return node if node.has_variable else C  # the variable may have cancelled


def _is_whole_power(node: Node) -> bool:
    return node.op == "pow" and node.args[1].op == "num" and node.args[1].value.is_integer()


def _has_own_constants(node: Node) -> bool:
    """Two copies of such a node are two different functions, so they never merge."""
    return C in node.walk()


def _terms(node: Node) -> Iterator[Node]:
    if node.op in ("add", "sub"):
        for arg in node.args:
            yield from _terms(arg)
    else:
        yield canonical_skeleton(node)


def _sum(node: Node) -> Node:
    terms: list[Node] = []
    for term in _terms(node):
        factors = term.args if term.op == "mul" else (term,)
        distinct = any(_has_own_constants(factor) for factor in factors if factor != C)
        if distinct or term not in terms:
            terms.append(term)
    return _join("add", terms)


def _factors(node: Node, power: int) -> Iterator[tuple[Node, int]]:
    if node.op in ("mul", "div", "neg"):
        for place, arg in enumerate(node.args):
            yield from _factors(arg, -power if node.op == "div" and place == 1 else power)
    elif _is_whole_power(node):
        yield from _factors(node.args[0], power * int(node.args[1].value))
    else:
        yield canonical_skeleton(node), power


def _product(node: Node) -> Node:
    scaled = False
    powers: list[tuple[Node, int]] = []
    merged: Counter[Node] = Counter()
    for factor, power in _factors(node, 1):
        if factor == C:
            scaled = True
        elif _has_own_constants(factor):
            powers.append((factor, power))
        else:
            merged[factor] += power
    factors = [
        factor if power == 1 else apply("pow", factor, number(power))
        for factor, power in [*powers, *merged.items()]
        if power
    ]
    return _join("mul", [C, *factors] if scaled or not factors else factors)


def _join(op: str, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else apply(op, *sorted(parts))
