"""Compile expression trees to postfix programs, and evaluate them with their derivatives.

This is the Python interface to the interpreter in `askfit.expr.kernel`. Use `evaluate` or
`evaluate_with_jacobian` for one expression. Use `Functions` for a batch of expressions, each with
its own constants and points, which the kernel evaluates in a single call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from askfit.expr.kernel import evaluate_batch
from askfit.expr.operators import OPERATORS, VAR
from askfit.expr.parser import parse
from askfit.expr.tree import Node

CHUNK_POINTS = 20_000  # `evaluate` passes this many points at a time, to bound the scratch memory.
# QUOSR's query network asks for 3 points of each function at a time, so setting up each loop would
# cost more than running it. The kernel has a version with its loops unrolled for this many points.
UNROLLED_POINTS = 3


class Program(NamedTuple):
    """A program is a tree in postfix order, in the format that `askfit.expr.kernel` describes."""

    code: np.ndarray  # (instructions,) the opcodes
    operand: np.ndarray  # (instructions,) an index or a number, depending on the opcode
    n_constants: int  # how many fitted constants it reads


@lru_cache(maxsize=1 << 14)
def compile_tree(tree: Node) -> Program:
    """Return the tree's program. Results are cached, so do not modify their arrays.

    Each `C` reads the next constant from left to right, and `shared(i)` reads constant i.
    """
    code: list[int] = []
    operand: list[float] = []
    n_constants = 0

    def emit(node: Node) -> int:
        """Append the instructions of a subtree, and return the index of the last one."""
        nonlocal n_constants
        arguments = [emit(arg) for arg in node.args]
        code.append(OPERATORS[node.op].code)
        if node.op == "const":
            operand.append(n_constants)
            n_constants += 1
        else:
            operand.append(arguments[0] if arguments else node.value)
        if node.op == "shared":
            n_constants = max(n_constants, int(node.value) + 1)
        return len(code) - 1

    emit(tree)
    return Program(np.array(code, np.int8), np.array(operand, np.float64), n_constants)


class Derivatives(NamedTuple):
    """This holds the values of a batch of functions, and their first derivatives."""

    y: np.ndarray  # (rows, points)
    by_x: np.ndarray  # (rows, points, variables), with respect to the inputs
    by_constant: np.ndarray  # (rows, points, constants), with respect to the constants


@dataclass(frozen=True)
class Functions:
    """This is a batch of functions, one per row. Build it with `Functions.of`.

    Each row has a program and its own constants. Rows with the same tree share one program.
    """

    code: np.ndarray  # (instructions,) the opcodes of all distinct programs, concatenated
    operand: np.ndarray  # (instructions,) their operands
    bounds: np.ndarray  # (rows, 2) where each row's program starts and stops in those arrays
    constants: np.ndarray  # (rows, constants); a row ignores the columns that it does not need
    n_variables: int  # how many input columns the programs need
    max_length: int  # the number of instructions in the longest program

    @classmethod
    def of(cls, forms: Sequence[Node | str], constants: np.ndarray | None = None) -> Self:
        """Compile one function per row, from its tree or its text in the training data's syntax.

        `constants` has shape (rows, constants). It may be omitted if no form has any.
        """
        index_of = {form: index for index, form in enumerate(dict.fromkeys(forms))}
        programs = [compile_tree(parse(f) if isinstance(f, str) else f) for f in index_of]
        if constants is None:
            constants = np.empty((len(forms), 0))
        needed = max((program.n_constants for program in programs), default=0)
        # The kernel checks no index, so the shapes must be checked here.
        if len(constants) != len(forms) or constants.shape[1] < needed:
            raise ValueError(f"Need {len(forms)} rows of {needed} constants, not {constants.shape}")
        code = np.concatenate([np.empty(0, np.int8), *(p.code for p in programs)])
        operand = np.concatenate([np.empty(0), *(p.operand for p in programs)])
        offsets = np.cumsum([0, *(len(program.code) for program in programs)])
        row_program = np.array([index_of[form] for form in forms], np.int64)
        bounds = np.stack([offsets[row_program], offsets[row_program + 1]], axis=1)
        n_variables = int(operand[code == VAR].max(initial=-1)) + 1
        constants = np.array(constants, np.float64, order="C")
        return cls(code, operand, bounds, constants, n_variables, np.diff(offsets).max(initial=0))

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        """Return the batch of the selected rows, without compiling anything again."""
        return replace(self, bounds=self.bounds[rows], constants=self.constants[rows])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return each row's values at `x`, with shape (rows, points).

        `x` has shape (rows, points, variables), or (points, variables) if all rows share it.
        """
        return self.with_derivatives(x, by_x=False, by_constant=False).y

    def with_derivatives(
        self, x: np.ndarray, by_x: bool = True, by_constant: bool = True
    ) -> Derivatives:
        """Return the values and the derivatives at `x`, which is shaped as for a plain call.

        A derivative that is switched off is returned as an array with no rows.
        """
        if x.shape[-1] < self.n_variables:
            raise ValueError(f"Need {self.n_variables} variables in the last axis, not {x.shape}")
        n_rows, (n_points, n_variables) = len(self), x.shape[-2:]
        inputs = np.empty((n_rows, n_variables, n_points))
        inputs[:] = x.swapaxes(-1, -2)
        y = np.empty((n_rows, n_points))
        dy_dx = np.zeros((n_rows if by_x else 0, n_points, n_variables))
        dy_dconstants = np.zeros((n_rows if by_constant else 0, n_points, self.constants.shape[1]))
        scratch = np.zeros((2, self.max_length, n_points))
        # A tuple's length is part of its type, so Numba knows this count when it compiles.
        static_count = (0,) * n_points if x.ndim == 3 and n_points == UNROLLED_POINTS else ()
        code, operand, bounds, constants = self.code, self.operand, self.bounds, self.constants
        evaluate_batch(
            code, operand, bounds, constants, inputs, scratch, y, dy_dx, dy_dconstants, static_count
        )
        return Derivatives(y, dy_dx, dy_dconstants)


def evaluate(tree: Node, x: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
    """Return the values of one tree, with shape (points,), at `x` of shape (points, variables)."""
    function = Functions.of([tree], None if constants is None else constants[None])
    return np.concatenate([function(chunk)[0] for chunk in _chunks(x)])


def evaluate_with_jacobian(
    tree: Node, x: np.ndarray, constants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values as `evaluate` does, and their Jacobian with respect to the constants.

    The Jacobian has shape (points, constants). Entries that are not finite are set to zero.
    """
    function = Functions.of([tree], constants[None])
    results = [function.with_derivatives(chunk, by_x=False) for chunk in _chunks(x)]
    y = np.concatenate([result.y[0] for result in results])
    jacobian = np.concatenate([result.by_constant[0] for result in results])
    return y, np.nan_to_num(jacobian, copy=False, nan=0, posinf=0, neginf=0)


def value_of(tree: Node) -> float:
    """Return the value of a tree that contains no variables and no fitted constants."""
    if tree.op == "num":
        return float(tree.value)
    return float(evaluate(tree, np.zeros((1, 0)))[0])


def _chunks(x: np.ndarray) -> list[np.ndarray]:
    """Split the points into chunks. An empty `x` gives one empty chunk."""
    return [x[start : start + CHUNK_POINTS] for start in range(0, len(x) or 1, CHUNK_POINTS)]
