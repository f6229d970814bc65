"""Answers to a network's questions: between its tensors and the kernel's arrays.

Functions evaluated on a GPU, so that a query network gets its answers without a sync.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from askfit.expr.operators import CONST, NUM, OPERATORS, SOFTLOG_EPSILON, VAR
from askfit.expr.program import Functions

Measure = Callable[[np.ndarray], np.ndarray]  # x (sets, points, variables) to y (sets, points)
Oracle = Callable[[Tensor], Tensor]  # the same, in tensors


def as_oracle(ask: Measure) -> Oracle:
    """`ask`, in tensors. No gradient passes through its answers."""
    return lambda x: _like(x, ask(x.detach().cpu().numpy()))


def differentiable_oracle(functions: Functions, slope_clip: float) -> Oracle:
    """Gradients pass through the true dy/dx, clipped."""

    def answer(x: Tensor) -> Tensor:
        y, slope, _ = functions.with_derivatives(x.detach().cpu().numpy(), by_constant=False)
        slope = np.nan_to_num(slope).clip(-slope_clip, slope_clip)
        return _like(x, y) + (_like(x, slope) * (x - x.detach())).sum(dim=-1)

    return answer


def _like(x: Tensor, values: np.ndarray) -> Tensor:
    """Casting must not turn a large answer into no answer."""
    largest = torch.finfo(x.dtype).max
    return torch.from_numpy(np.where(np.isinf(values), values, values.clip(-largest, largest))).to(
        x
    )


SLOPE_STEP = 1e-6  # The central difference that gives dy/dx reaches this far on each side.


def _softlog(u: Tensor, out: Tensor) -> None:
    torch.xlogy(0.5, u.square().add_(SOFTLOG_EPSILON), out=out)


_OTHER_NAMES: dict[str, Callable[..., object]] = {
    "softlog": _softlog,
    "step": lambda u, out: out.copy_(torch.where(u.isnan(), u, u >= 0)),
    "sign": lambda u, out: torch.where(u.isnan(), u, u.sign(), out=out),
    "min": torch.minimum,
    "max": torch.maximum,
}
# The function for each code of a program. It writes its result to `out`.
_FUNCTIONS = {
    operator.code: _OTHER_NAMES.get(name) or getattr(torch, name)
    for name, operator in OPERATORS.items()
    if operator.arity
}
_ARITIES = {operator.code: operator.arity for operator in OPERATORS.values()}


class DeviceOracle:
    """Evaluates one function a row, in float64, on the device that holds x.

    The nodes of all the rows' trees are evaluated in rounds. One launch serves all the nodes of a
    round that have the same operator, however many rows there are.
    """

    def __init__(self, functions: Functions, device: torch.device, slope_clip: float = 0) -> None:
        """With a `slope_clip`, gradients pass through dy/dx, clipped to that size."""
        self.slope_clip = slope_clip
        starts, stops = functions.bounds.T
        row = np.arange(len(functions)).repeat(stops - starts)
        node, roots = np.arange(len(row)), np.cumsum(stops - starts) - 1
        row_start = (roots + 1 - (stops - starts))[row]
        instruction = starts[row] + node - row_start
        code, operand = functions.code[instruction], functions.operand[instruction]
        place = np.where(code == NUM, 0, operand).astype(int)
        # A leaf counts as its own argument, and a function's one argument counts twice.
        is_leaf = code <= CONST
        arguments = np.where(is_leaf, node, [row_start + place, node - 1])
        round_of = _schedule(code, arguments, roots)

        order = np.lexsort((code, round_of))
        position = order.argsort()
        is_constant, is_variable = code == CONST, code == VAR
        operand[is_constant] = functions.constants[row[is_constant], place[is_constant]]

        def upload(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)

        self._roots = upload(position[roots])
        self._variables = upload(np.stack([row[is_variable], place[is_variable]]))
        self._numbers = upload(operand[order, None])  # All but those of leaves are overwritten.
        self._arguments = upload(position[arguments[:, order]])
        edges = np.flatnonzero(np.diff(code[order]) | np.diff(round_of[order])) + 1
        # Each round lists its operators' codes, with the span of nodes that each one computes.
        self._rounds: list[list[tuple[int, int, int]]] = [[] for _ in range(round_of.max())]
        for start, stop in pairwise([0, *edges.tolist(), len(node)]):
            if number := round_of[order[start]]:
                self._rounds[number - 1].append((int(code[order[start]]), start, stop))

    def __call__(self, x: Tensor) -> Tensor:
        """Return y, (rows, points), for x of shape (rows, points, variables)."""
        at = x.detach().double()
        if not self.slope_clip:
            return _cast(self._evaluate(at), x.dtype)
        steps = SLOPE_STEP * torch.eye(x.shape[-1], dtype=at.dtype, device=at.device)
        shifted = at[:, None] + torch.cat([0 * steps[:1], steps, -steps])[:, None]
        values = self._evaluate(shifted.flatten(1, 2)).unflatten(1, shifted.shape[1:3])
        above, below = values[:, 1:].mT.chunk(2, dim=-1)
        slope = ((above - below) / (2 * SLOPE_STEP)).nan_to_num()
        slope = slope.clamp(-self.slope_clip, self.slope_clip).to(x.dtype)
        return _cast(values[:, 0], x.dtype) + (slope * (x - x.detach())).sum(dim=-1)

    def _evaluate(self, x: Tensor) -> Tensor:
        row, variable = self._variables
        values = self._numbers.repeat(1, x.shape[1])
        values[: len(row)] = x[row, :, variable]
        for groups in self._rounds:
            first, last = groups[0][1], groups[-1][2]
            arguments = values[self._arguments[:, first:last]]
            for code, start, stop in groups:
                own = arguments[: _ARITIES[code], start - first : stop - first]
                _FUNCTIONS[code](*own, out=values[start:stop])
        return values[self._roots]


def _schedule(code: np.ndarray, arguments: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Return the round in which each node is evaluated, which is 0 for a leaf.

    There are as many rounds as the deepest tree needs. An operator takes part in a round only if
    one of its nodes can wait no longer, and it then evaluates all its nodes that are ready.
    """
    done, by_depth, nodes = code <= CONST, [], roots
    while len(nodes := nodes[~done[nodes]]):
        by_depth.append(nodes)
        first, last = arguments[:, nodes]
        nodes = np.concatenate([first, last[last != first]])
    round_of, waiting = np.zeros(len(code), int), np.flatnonzero(~done)
    for number, due in enumerate(reversed(by_depth), start=1):
        is_needed = np.bincount(code[due[~done[due]]], minlength=code.max() + 1) > 0
        runs = is_needed[code[waiting]] & done[arguments[:, waiting]].all(axis=0)
        round_of[waiting[runs]], done[waiting[runs]] = number, True
        waiting = waiting[~runs]
    return round_of


def _cast(y: Tensor, dtype: torch.dtype) -> Tensor:
    """Casting must not turn a large answer into no answer."""
    largest = torch.finfo(dtype).max
    return torch.where(y.isinf(), y, y.clamp(-largest, largest)).to(dtype)
