"""Separable least squares, also known as variable projection (Golub and Pereyra).

Many constants enter a formula linearly. In `a*exp(k*x) + b`, the constants a and b are coefficients
of the parts `exp(k*x)` and `1`, so for any k they follow from linear least squares. Only k then
needs an initial guess, and the fit converges from much farther away.

The first half of this file runs in Python: `separate` splits a tree into such parts and compiles
them. The second half is compiled, and gives `askfit.solve.least_squares` the residuals and the
Jacobian of the split formula.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from askfit.compiling import inner
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import ABS, CONST, DIV, LOG, OPERATORS, PLUS_SLOPE, SLOPE_VARIABLES, VAR
from askfit.expr.program import compile_tree
from askfit.expr.tree import ONE, C, Node, apply, shared, shared_in, with_leaves
from askfit.solve.vectors import dot, fill, l1_norm, remove_component, scale, subtract

# These are the columns of `Separable.parts`. They hold where a part's program starts and stops, the
# offset to add to the program's constant indices, and the index of the part's coefficient.
START, STOP, OFFSET, WEIGHT = range(4)
NO_WEIGHT = -1  # A part without a coefficient has this in its last column.

# A part is linearly dependent on the earlier parts, and gets a coefficient of zero, if at most this
# fraction of it is left after orthogonalising.
RANK_TOLERANCE = 1e-12

# This is roughly how many nanoseconds each opcode takes on one point. Search budgets count these
# nominal costs and not real time, so that results do not depend on the machine.
_COSTS = np.full(len(OPERATORS), 20.0)
for _name in ("var", "num", "const", "add", "sub", "mul", "div", "neg", "abs", "sqrt"):
    _COSTS[OPERATORS[_name].code] = 1
_COSTS[[OPERATORS[name].code for name in ("sign", "step", "min", "max")]] = 3
_COSTS[[OPERATORS[name].code for name in ("exp", "log", "pow")]] = 9


class Separable(NamedTuple):
    """This is a compiled formula: a sum of parts, each with at most one linear coefficient."""

    code: np.ndarray  # (instructions,) the opcodes of the parts' programs, concatenated
    operand: np.ndarray  # (instructions,) their operands
    parts: np.ndarray  # (parts, 4) integers, in the columns that are named above
    n_constants: int  # linear and nonlinear together
    n_variables: int  # how many input columns it needs
    cost: float  # the nominal nanoseconds that one evaluation takes per point


def separate(tree: Node) -> Separable:
    """Split a tree into parts with linear coefficients, and compile them.

    Any tree is accepted. One without linear constants becomes a single part with no coefficient.
    The constants keep the numbering that `compile_tree` gives them.
    """
    indices = count()
    tree = with_leaves(tree, lambda leaf: shared(next(indices)) if leaf == C else leaf)
    constants = shared_in(tree)
    # A coefficient that also occurs inside a part is not linear. Exclude those until none is left.
    linear = set(constants)
    while True:
        parts = _split(tree, linear)
        inside = {index for _, part in parts for index in shared_in(part)}
        if not (nonlinear := inside & {coefficient for coefficient, _ in parts}):
            break
        linear -= nonlinear
    # Parts with the same coefficient are added up into one.
    grouped: dict[int, list[Node]] = {}
    for coefficient, part in parts:
        grouped.setdefault(coefficient, []).append(part)
    programs = [compile_tree(reduce(partial(apply, "add"), terms)) for terms in grouped.values()]
    edges = np.cumsum([0, *(len(program.code) for program in programs)])
    code = np.concatenate([program.code for program in programs])
    operand = np.concatenate([program.operand for program in programs])
    return Separable(
        code=code,
        operand=operand,
        parts=np.column_stack([edges[:-1], edges[1:], np.zeros_like(edges[1:]), list(grouped)]),
        n_constants=max(constants, default=-1) + 1,
        n_variables=int(operand[code == VAR].max(initial=-1)) + 1,
        cost=float(_COSTS[code].sum()) + 2 * len(programs) ** 2,  # Orthogonalising is quadratic.
    )


def _split(node: Node, linear: set[int]) -> list[tuple[int, Node]]:
    """Return (coefficient index, part) pairs whose linear combination equals the node.

    Only the constants in `linear` may become coefficients. If both factors of a product have
    coefficients, those of the first factor are used.
    """
    if node.op == "shared" and int(node.value) in linear:
        return [(int(node.value), ONE)]
    if node.op not in ("add", "sub", "neg", "mul", "div"):
        return [(NO_WEIGHT, node)]
    first, last = node.args[0], node.args[-1]
    left = _split(first, linear)
    if node.op in ("add", "sub", "neg"):
        right = _split(last, linear)
        if node.op != "add":
            right = [(coefficient, apply("neg", part)) for coefficient, part in right]
        return right if node.op == "neg" else left + right
    if _has_coefficient(left):
        return [
            (coefficient, last if node.op == "mul" and part == ONE else apply(node.op, part, last))
            for coefficient, part in left
        ]
    if node.op == "mul" and _has_coefficient(right := _split(last, linear)):
        return [(coefficient, apply("mul", first, part)) for coefficient, part in right]
    return [(NO_WEIGHT, node)]


def _has_coefficient(parts: list[tuple[int, Node]]) -> bool:
    return any(coefficient != NO_WEIGHT for coefficient, _ in parts)


def joined(terms: Sequence[Separable]) -> Separable:
    """Return the sum of compiled formulas, with their constants numbered one after another.

    Every part of every term must have a coefficient.
    """
    if len(terms) == 1:
        return terms[0]
    length = n_constants = 0
    parts = []
    for term in terms:
        parts.append(term.parts + np.array([length, length, n_constants, n_constants]))
        length, n_constants = length + len(term.code), n_constants + term.n_constants
    return Separable(
        code=np.concatenate([term.code for term in terms]),
        operand=np.concatenate([term.operand for term in terms]),
        parts=np.concatenate(parts),
        n_constants=n_constants,
        n_variables=max(term.n_variables for term in terms),
        cost=sum(term.cost for term in terms) + len(terms) ** 2,
    )


class Problem(NamedTuple):
    """A problem holds a `Separable` formula, its data, and the arrays that `evaluate` fills."""

    code: np.ndarray  # This and the next two fields are those of the `Separable`.
    operand: np.ndarray
    parts: np.ndarray
    X: np.ndarray  # (variables, rows)
    y: np.ndarray  # (rows,)
    weights: np.ndarray  # (rows,) the factor by which each residual is multiplied
    value: np.ndarray  # (instructions, rows) the value of every instruction
    basis: np.ndarray  # (parts, rows) Q of the QR decomposition of the weighted parts
    triangle: np.ndarray  # (parts, parts + 1) R of it, and the right-hand side in the last column
    residual: np.ndarray  # (rows,) the weighted y minus the weighted prediction


@inner
def evaluate(problem: Problem, constants: np.ndarray, project: bool) -> float:
    """Return the weighted residual sum of squares at `constants`, or infinity if it is not finite.

    With `project`, the linear constants are first solved for and written to `constants`. The
    problem's work arrays are filled for `differentiate` and `count_poles` to read.
    """
    code, operand, parts, X, y, weights, value, basis, triangle, residual = problem
    size = len(parts)
    for row in range(len(y)):
        residual[row] = y[row] * weights[row]
    # Evaluate the parts, and subtract those whose coefficient will not be solved for.
    for part in range(size):
        start, stop, offset = parts[part, START], parts[part, STOP], parts[part, OFFSET]
        coefficient = parts[part, WEIGHT]
        forward(code[start:stop], operand[start:stop], constants[offset:], X, value[start:stop], ())
        for row in range(len(y)):
            basis[part, row] = value[stop - 1, row] * weights[row]
        if coefficient < 0 or not project:
            subtract(residual, 1.0 if coefficient < 0 else constants[coefficient], basis[part])
            fill(basis[part], 0.0)
    # Decompose the other parts by modified Gram-Schmidt, and project them out of the residual.
    for part in range(size if project else 0):
        column = basis[part]
        length = l1_norm(column)
        if not length < np.inf:
            return np.inf
        scale(column, 1 / max(length, 1e-300))  # Unscaled, its squares could overflow.
        for earlier in range(part):
            triangle[earlier, part] = remove_component(column, basis[earlier]) * length
        norm = np.sqrt(dot(column, column))
        scale(column, 1 / norm if norm > RANK_TOLERANCE else 0.0)
        triangle[part, part] = norm * length if norm > RANK_TOLERANCE else np.inf
        triangle[part, size] = remove_component(residual, column)
    # Solve for the coefficients by back-substitution.
    for part in range(size - 1 if project else -1, -1, -1):
        for later in range(part + 1, size):
            triangle[part, size] -= triangle[part, later] * triangle[later, size]
        triangle[part, size] /= triangle[part, part]
        if parts[part, WEIGHT] >= 0:
            constants[parts[part, WEIGHT]] = triangle[part, size]
    rss = dot(residual, residual)
    return rss if rss < np.inf else np.inf


@inner
def differentiate(
    problem: Problem, constants: np.ndarray, adjoint: np.ndarray, jacobian: np.ndarray
) -> None:
    """Write the weighted Jacobian of the predictions to `jacobian`, of shape (constants, rows).

    Call `evaluate` with the same constants first. `adjoint` is a work array of shape
    (instructions, rows).
    """
    code, operand, parts = problem.code, problem.operand, problem.parts
    weights, value = problem.weights, problem.value
    for constant in range(len(jacobian)):
        fill(jacobian[constant], 0.0)
    for part in range(len(parts)):
        start, stop, offset = parts[part, START], parts[part, STOP], parts[part, OFFSET]
        coefficient = parts[part, WEIGHT]
        factor = constants[coefficient] if coefficient >= 0 else 1.0
        backward(code[start:stop], operand[start:stop], value[start:stop], adjoint[start:stop], ())
        for i in range(start, stop):
            if code[i] == CONST:
                constant = offset + int(operand[i])
                for row in range(len(weights)):
                    derivative = factor * adjoint[i, row] * weights[row]
                    # The chain rule can give inf * 0, as for a root at zero or far out on a
                    # sigmoid. Such a derivative counts as zero.
                    jacobian[constant, row] += derivative if abs(derivative) < np.inf else 0.0
            elif code[i] == PLUS_SLOPE:
                constant, variable = divmod(int(operand[i]), SLOPE_VARIABLES)
                for row in range(len(weights)):
                    derivative = factor * adjoint[i, row] * weights[row] * problem.X[variable, row]
                    jacobian[offset + constant, row] += (
                        derivative if abs(derivative) < np.inf else 0.0
                    )
        for row in range(len(weights) if coefficient >= 0 else 0):
            jacobian[coefficient, row] = value[stop - 1, row] * weights[row]


@inner
def count_poles(code: np.ndarray, value: np.ndarray) -> int:
    """Count how often a denominator or a logarithm's argument changes sign between adjacent rows.

    `value` must come from `evaluate`. For an argument abs(u), the signs of u are compared.
    """
    poles = 0
    for i in range(1, len(code)):
        if code[i] == DIV or code[i] == LOG:
            argument = i - 2 if code[i - 1] == ABS else i - 1
            for row in range(1, value.shape[1]):
                poles += value[argument, row] * value[argument, row - 1] < 0
    return poles
