"""Editing expressions, in code that the compiled moves and Python share.

A node is addressed by its index. An edit returns a new array and leaves the old one alone. An array
with no nodes stands for no expression.
"""

import numpy as np

from askfit.compiling import allocating
from askfit.search.multivariate.compiled.layout import EXP, MAX_VARIABLES, NODE, TERM

Expression = np.ndarray  # Its dtype is NODE.
ROOT = -1  # This is the index of the parent of the outer sum's terms.


@allocating
def constant(weight: float) -> Expression:
    """Build a term that has no variable."""
    term = np.zeros(1, NODE)
    term[0]["value"] = weight
    return term


@allocating
def factor(kind: int, power: float, inner: Expression) -> Expression:
    """Build a function of the sum `inner`, raised to a power, for insertion into a term."""
    head = constant(power)
    head[0]["kind"], head[0]["odd"] = kind, kind != EXP and power % 2 == 1
    return insert(head, 0, inner)


@allocating
def imply_signs(expression: Expression, index: int) -> None:
    """Give the term at `index` the sign of each variable whose exponent rounds to an odd number."""
    term = expression[index]
    term["odd"] = 0
    for variable in range(MAX_VARIABLES):
        if np.rint(term["exponents"][variable]) % 2 == 1:
            term["odd"] += 1 << variable


@allocating
def copy(expression: Expression) -> Expression:
    """Return a copy that may be changed in place."""
    return _spliced(expression, 0, 0, expression[:0])


@allocating
def insert(expression: Expression, parent: int, new: Expression) -> Expression:
    """Add terms to the factor at `parent` or to ROOT, or add a factor to the term at `parent`."""
    grown = _spliced(expression, parent + 1, parent + 1, new)
    shift = (0 if parent == ROOT else expression[parent]["depth"] + 1) - new[0]["depth"]
    for index in range(parent + 1, parent + 1 + len(new)):
        grown[index]["depth"] += shift
    return grown


@allocating
def remove(expression: Expression, index: int) -> Expression:
    """Remove a subtree, and a factor that this leaves empty."""
    size = len(subtree(expression, index))
    if expression[index]["kind"] == TERM and index > 0:
        above = parent_of(expression, index)
        if above != ROOT and len(subtree(expression, above)) == size + 1:
            index, size = above, size + 1
    return _spliced(expression, index, index + size, expression[:0])


@allocating
def subtree(expression: Expression, index: int) -> Expression:
    """Return a view of a node and all its descendants."""
    end = index + 1
    while end < len(expression) and expression[end]["depth"] > expression[index]["depth"]:
        end += 1
    return expression[index:end]


@allocating
def parent_of(expression: Expression, index: int) -> int:
    """Return the index of a node's parent, which is ROOT for a term of the outer sum."""
    above = index - 1
    while above >= 0 and expression[above]["depth"] >= expression[index]["depth"]:
        above -= 1
    return above


@allocating
def count_terms(expression: Expression) -> int:
    """Count the terms at every depth."""
    count = 0
    for index in range(len(expression)):
        count += expression[index]["kind"] == TERM
    return count


@allocating
def _spliced(expression: Expression, start: int, stop: int, new: Expression) -> Expression:
    """Return the expression with `new` in place of the nodes from `start` up to `stop`."""
    end = start + len(new)
    result = np.empty(len(expression) + end - stop, NODE)
    for index in range(len(result)):
        if start <= index < end:
            result[index] = new[index - start]
        else:
            result[index] = expression[index if index < start else index - end + stop]
    return result
