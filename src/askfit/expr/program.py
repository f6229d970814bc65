"""Trees compiled for the kernel, and batches of functions made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from askfit.expr.kernel import evaluate_batch
from askfit.expr.operators import OPERATORS, VAR
from askfit.expr.parser import parse
from askfit.expr.tree import Node

CHUNK = 20_000  # points evaluated at once


class Program(NamedTuple):
    """A tree in postfix order, as `kernel.py` describes."""

    code: np.ndarray  # (instructions,)
    operand: np.ndarray  # (instructions,)
    n_constants: int


@lru_cache(maxsize=1 << 14)
def compile_tree(tree: Node) -> Program:
    """Each `C` takes the next constant, and `shared(i)` takes constant i."""
    code: list[int] = []
    operand: list[float] = []
    n_constants = 0

    def emit(node: Node) -> int:
        nonlocal n_constants
        places = [emit(arg) for arg in node.args]
        code.append(OPERATORS[node.op].code)
        if node.op == "const":
            operand.append(n_constants)
            n_constants += 1
        else:
            operand.append(places[0] if places else node.value)
        if node.op == "shared":
            n_constants = max(n_constants, int(node.value) + 1)
        return len(code) - 1

    emit(tree)
    return Program(np.array(code, np.int8), np.array(operand, np.float64), n_constants)


class Derivatives(NamedTuple):
    """The values of `Functions`, and their slopes."""

    y: np.ndarray  # (rows, points)
    by_x: np.ndarray  # (rows, points, variables)
    by_constant: np.ndarray  # (rows, points, constants)


@dataclass(frozen=True)
class Functions:
    """One function a row: a program, shared among rows of the same form, and its constants."""

    code: np.ndarray
    operand: np.ndarray
    bounds: np.ndarray  # (rows, 2): where each row's program starts and stops
    constants: np.ndarray  # (rows, most constants)
    n_variables: int
    longest: int  # instructions in any one program

    @classmethod
    def of(cls, forms: Sequence[Node | str], constants: np.ndarray | None = None) -> Self:
        """From trees or their text, one a row, and `constants`: (rows, most constants)."""
        places = {form: place for place, form in enumerate(dict.fromkeys(forms))}
        programs = [compile_tree(parse(f) if isinstance(f, str) else f) for f in places]
        if constants is None:
            constants = np.empty((len(forms), 0))
        needed = max((program.n_constants for program in programs), default=0)
        # The kernel checks no index, so shapes are checked here.
        if len(constants) != len(forms) or constants.shape[1] < needed:
            raise ValueError(f"Need {len(forms)} rows of {needed} constants: {constants.shape}")
        code = np.concatenate([np.empty(0, np.int8), *(p.code for p in programs)])
        operand = np.concatenate([np.empty(0), *(p.operand for p in programs)])
        edges = np.cumsum([0, *(len(program.code) for program in programs)])
        which = np.array([places[form] for form in forms], np.int64)
        bounds = np.stack([edges[which], edges[which + 1]], axis=1)
        n_variables = int(operand[code == VAR].max(initial=-1)) + 1
        constants = np.array(constants, np.float64, order="C")
        return cls(code, operand, bounds, constants, n_variables, np.diff(edges).max(initial=0))

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, bounds=self.bounds[rows], constants=self.constants[rows])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """x: (rows, points, variables), or (points, variables) for all rows. y: (rows, points)."""
        return self.with_derivatives(x, by_x=False, by_constant=False).y

    def with_derivatives(
        self, x: np.ndarray, by_x: bool = True, by_constant: bool = True
    ) -> Derivatives:
        """A derivative that is not asked for has no rows."""
        if x.shape[-1] < self.n_variables:
            raise ValueError(f"Need {self.n_variables} variables in the last axis: {x.shape}")
        rows, count, variables = len(self), *x.shape[-2:]
        points = np.empty((rows, variables, count))
        points[:] = x.swapaxes(-1, -2)
        found = Derivatives(
            np.empty((rows, count)),
            np.zeros((rows * by_x, count, variables)),
            np.zeros((rows * by_constant, count, self.constants.shape[1])),
        )
        scratch = np.zeros((2, self.longest, count))
        # A query step has 3 points a row, so setting up each loop costs more than running it.
        unrolled = (0, 0, 0) if x.ndim == count == 3 else ()
        program = self.code, self.operand, self.bounds, self.constants
        evaluate_batch(*program, points, scratch, *found, unrolled)
        return found


def evaluate(tree: Node, x: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
    """One function's values: (points,), at x: (points, variables)."""
    function = Functions.of([tree], None if constants is None else constants[None])
    chunks = [x[first : first + CHUNK] for first in range(0, len(x) or 1, CHUNK)]
    return np.concatenate([function(chunk)[0] for chunk in chunks])


def evaluate_with_jacobian(
    tree: Node, x: np.ndarray, constants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `evaluate`, with the slopes by the constants too: (points, constants), 0 if not finite."""
    function = Functions.of([tree], constants[None])
    firsts = range(0, len(x) or 1, CHUNK)
    chunks = [function.with_derivatives(x[first : first + CHUNK], by_x=False) for first in firsts]
    slopes = np.concatenate([chunk.by_constant[0] for chunk in chunks])
    return np.concatenate([chunk.y[0] for chunk in chunks]), np.nan_to_num(slopes, False, 0, 0, 0)


def value_of(tree: Node) -> float:
    """The value of a tree that has numbers only."""
    if tree.op == "num":
        return float(tree.value)
    return float(evaluate(tree, np.zeros((1, 0)))[0])
