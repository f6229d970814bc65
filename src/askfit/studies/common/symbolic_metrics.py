"""This module compares formulas by their structure rather than by their values.

`canonical_skeleton` decides whether two skeletons are the same, as `C*x1*C*exp(C*x1)+C` and
`C+C*exp(C*x1)*x1` are. `tree_edit_distance` compares two formulas that have numbers for their
constants. It expands both with SymPy, within a limit on their size, and then runs the APTED
algorithm on the trees.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import sympy
from apted import APTED
from apted.helpers import Tree

from askfit.expr.program import value_of
from askfit.expr.symbolic import MAX_EXACT_INTEGER, TO_SYMPY, to_sympy
from askfit.expr.tree import C, Node, apply, number, variable

MAX_EXPANDED_TERMS = 200  # SymPy is never asked for an expansion that could have more terms.
SIGNIFICANT_DIGITS = 6  # Numbers that agree to this many digits count as equal.
ZERO_TOLERANCE = 1e-6  # A smaller number counts as zero in the tree edit distance.


@lru_cache(maxsize=1 << 16)
def canonical_skeleton(node: Node) -> Node:
    """Sort a skeleton's terms and factors, drop its signs, and merge its redundant constants.

    Sums and products in the result take any number of arguments, so it is only for comparing.
    """
    if not node.has_variable:
        return C
    if node.op in ("add", "sub"):
        return _canonical_sum(node)
    if node.op in ("mul", "div", "neg") or _is_integer_power(node):
        return _canonical_product(node)
    node = node._replace(args=tuple(canonical_skeleton(arg) for arg in node.args))
    return node if node.has_variable else C  # The variable may have cancelled out.


def _is_integer_power(node: Node) -> bool:
    return node.op == "pow" and node.args[1].op == "num" and node.args[1].value.is_integer()


def _has_free_constants(node: Node) -> bool:
    """Return whether the node contains a `C`. Two copies of it can then differ, so never merge."""
    return C in node.walk()


def _terms(node: Node) -> Iterator[Node]:
    """Yield the canonical terms of a nested sum or difference."""
    if node.op in ("add", "sub"):
        for arg in node.args:
            yield from _terms(arg)
    else:
        yield canonical_skeleton(node)


def _canonical_sum(node: Node) -> Node:
    """Return the sorted sum of the terms, with repeats dropped unless they have inner constants."""
    terms: list[Node] = []
    for term in _terms(node):
        factors = term.args if term.op == "mul" else (term,)
        distinct = any(_has_free_constants(factor) for factor in factors if factor != C)
        if distinct or term not in terms:
            terms.append(term)
    return _join("add", terms)


def _factors(node: Node, power: int) -> Iterator[tuple[Node, int]]:
    """Yield the canonical factors of `node ** power`, each with its integer exponent."""
    if node.op in ("mul", "div", "neg"):
        for index, arg in enumerate(node.args):
            yield from _factors(arg, -power if node.op == "div" and index == 1 else power)
    elif _is_integer_power(node):
        yield from _factors(node.args[0], power * int(node.args[1].value))
    else:
        yield canonical_skeleton(node), power


def _canonical_product(node: Node) -> Node:
    """Return the sorted product, with one `C` for all coefficients and equal factors as powers."""
    has_coefficient = False
    powers: list[tuple[Node, int]] = []
    merged: Counter[Node] = Counter()
    for factor, power in _factors(node, 1):
        if factor == C:
            has_coefficient = True
        elif _has_free_constants(factor):
            powers.append((factor, power))
        else:
            merged[factor] += power
    factors = [
        factor if power == 1 else apply("pow", factor, number(power))
        for factor, power in [*powers, *merged.items()]
        if power
    ]
    return _join("mul", [C, *factors] if has_coefficient or not factors else factors)


def _join(op: str, parts: list[Node]) -> Node:
    """Apply `op` to the sorted parts, or return the part if there is only one."""
    return parts[0] if len(parts) == 1 else apply(op, *sorted(parts))


@lru_cache(maxsize=1 << 16)
def simplified(tree: Node) -> Node:
    """Expand a formula that has no free constants, and sort its terms and factors.

    Sums and products in the result take any number of arguments, so it is for comparing and not
    for evaluating. A formula that is too large to expand safely is only sorted.
    """
    tree = fold_numbers(tree)
    if _count_expanded_terms(tree) <= MAX_EXPANDED_TERMS:
        expanded = sympy.expand(to_sympy(tree), power_base=False, power_exp=False, log=False)
        tree = _from_sympy(expanded) or tree
    return _ordered(tree)


def fold_numbers(node: Node) -> Node:
    """Replace each subtree that has no variable by its rounded value."""
    if node.has_variable:
        return node._replace(args=tuple(fold_numbers(arg) for arg in node.args))
    return _rounded(value_of(node))


def _rounded(value: float) -> Node:
    """Return a leaf for the value, rounded to `SIGNIFICANT_DIGITS`."""
    # NaN equals nothing, not even itself, so infinity stands for all that is not finite.
    return number(float(f"{value:.{SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else math.inf)


def _count_expanded_terms(node: Node) -> float:
    """Bound the number of terms in the expansion. The bound is infinite if a part has too many."""
    terms = [_count_expanded_terms(arg) for arg in node.args]
    if max(terms, default=0) > MAX_EXPANDED_TERMS or not math.isfinite(node.value):
        return math.inf
    match node.op:
        case "add" | "sub":
            return sum(terms)
        case "pow" if node.args[1].op == "num":
            power = math.ceil(abs(node.args[1].value))
            too_high = power > MAX_EXACT_INTEGER
            return math.inf if too_high else math.comb(int(terms[0]) + power - 1, power)
    # A function may cancel, as in log(exp(u)), so it counts as its argument.
    return math.prod(terms)


def _from_sympy(expression: sympy.Expr) -> Node | None:
    """Convert an expression to a tree, or return None if it has, say, a complex number."""
    if expression.is_Symbol:
        return variable(int(expression.name[1:]) - 1)
    if expression.is_number:
        return _rounded(float(expression)) if expression.is_real else None
    name = expression.func.__name__.lower()
    args = [_from_sympy(arg) for arg in expression.args]
    valid = [arg for arg in args if arg is not None]
    return apply(name, *valid) if name in TO_SYMPY and len(valid) == len(args) else None


def _ordered(node: Node) -> Node:
    """Flatten and sort sums and products, and drop each `+ 0`, `* 1` and `** 1`."""
    args = [_ordered(arg) for arg in node.args]
    if node.op == "pow" and args[1] == number(1):
        return args[0]
    if node.op not in ("add", "mul"):
        return node._replace(args=tuple(args))
    identity = number(1 if node.op == "mul" else 0)
    flat = [part for arg in args for part in (arg.args if arg.op == node.op else [arg])]
    kept = sorted(part for part in flat if part != identity) or [identity]
    return kept[0] if len(kept) == 1 else apply(node.op, *kept)


@lru_cache(maxsize=1 << 16)
def tree_edit_distance(truth: Node, predicted: Node | None) -> int:
    """Return the fewest nodes to insert, delete or relabel to turn one formula into the other.

    Both are simplified first. A missing prediction costs the size of the true formula.
    """
    if predicted is None:
        return simplified(_normalised(truth)).size
    return int(APTED(_to_apted(truth), _to_apted(predicted)).compute_edit_distance())


def _to_apted(tree: Node) -> Tree:
    """Simplify a tree, and convert it to the form that APTED reads."""

    def convert(node: Node) -> Tree:
        return Tree((node.op, node.value), *map(convert, node.args))

    return convert(simplified(_normalised(tree)))


def _normalised(node: Node) -> Node:
    """Read `softlog` as `log` and a negligible number as 0, so that neither costs an edit."""
    value = 0.0 if abs(node.value) < ZERO_TOLERANCE else node.value
    return Node(node.op.replace("softlog", "log"), tuple(map(_normalised, node.args)), value)
