"""Trees compiled for the kernel, and batches of functions made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from askfit.expr.infix import parse
from askfit.expr.kernel import evaluate_batch
from askfit.expr.operators import OPERATORS, VAR
from askfit.expr.tree import Node


class Program(NamedTuple):
    code: np.ndarray
    operand: np.ndarray
    n_constants: int


@lru_cache(maxsize=1 << 14)
def compile_tree(tree: Node) -> Program:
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

    @classmethod
    def of(cls, forms: Sequence[Node | str], constants: np.ndarray | None = None) -> Self:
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
        return cls(code, operand, bounds, np.array(constants, np.float64, order="C"), n_variables)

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
        points = np.empty((len(self), *x.shape[-2:]))
        points[:] = x
        program = self.code, self.operand, self.bounds, self.constants
        return Derivatives(*evaluate_batch(*program, points, by_x, by_constant))


def evaluate(tree: Node, x: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
    """One function's values at x: (points, variables)."""
    return Functions.of([tree], None if constants is None else constants[None])(x)[0]
