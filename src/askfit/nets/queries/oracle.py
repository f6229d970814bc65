"""Oracles, which return the target functions' responses y to a policy's queries x.

An oracle stands for the physical system in line 4 of QUOSR's Algorithm 1. `as_oracle` and
`differentiable_oracle` wrap functions that are evaluated on the CPU. `DeviceOracle` evaluates the
same programs in torch, so that training on a GPU never has to wait for a copy to the CPU.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from askfit.expr.operators import CONST, NUM, OPERATORS, SOFTLOG_EPSILON, VAR
from askfit.expr.program import Functions

# Both of these map x (sets, points, variables) to y (sets, points), in arrays or in tensors.
Measure = Callable[[np.ndarray], np.ndarray]
Oracle = Callable[[Tensor], Tensor]

SLOPE_STEP = 1e-6  # The central difference that gives dy/dx reaches this far on each side.

# These operators have no torch function of the same name and behaviour.
_SPECIAL_CASES: dict[str, Callable[..., object]] = {
    "softlog": lambda u, out: torch.xlogy(0.5, u.square().add_(SOFTLOG_EPSILON), out=out),
    "step": lambda u, out: out.copy_(torch.where(u.isnan(), u, u >= 0)),
    "sign": lambda u, out: torch.where(u.isnan(), u, u.sign(), out=out),
    "min": torch.minimum,
    "max": torch.maximum,
}
# This maps each opcode to a torch function that writes its result to `out`.
_FUNCTIONS = {
    operator.code: _SPECIAL_CASES.get(name) or getattr(torch, name)
    for name, operator in OPERATORS.items()
    if operator.arity
}
_ARITIES = {operator.code: operator.arity for operator in OPERATORS.values()}


def as_oracle(measure: Measure) -> Oracle:
    """Wrap a function of NumPy arrays as an oracle. No gradient passes through its responses."""
    return lambda x: _like(x, measure(x.detach().cpu().numpy()))


def differentiable_oracle(functions: Functions, slope_clip: float) -> Oracle:
    """Return an oracle whose gradient is the true dy/dx, clipped to plus or minus `slope_clip`."""

    def respond(x: Tensor) -> Tensor:
        y, slope, _ = functions.with_derivatives(x.detach().cpu().numpy(), by_constant=False)
        slope = np.nan_to_num(slope).clip(-slope_clip, slope_clip)
        # The second term is zero, but its gradient with respect to x is the slope.
        return _like(x, y) + (_like(x, slope) * (x - x.detach())).sum(dim=-1)

    return respond


class DeviceOracle:
    """This oracle evaluates one function per row, in float64, on any torch device.

    The nodes of all the rows' trees are evaluated in rounds. One kernel launch serves all the
    nodes of a round that have the same operator, however many rows there are.
    """

    def __init__(self, functions: Functions, device: torch.device, slope_clip: float = 0) -> None:
        """Plan the rounds. With a `slope_clip`, gradients pass through dy/dx, clipped to it."""
        self.slope_clip = slope_clip
        # Rows may share a program, so first give every row its own nodes, numbered consecutively.
        starts, stops = functions.bounds.T
        row = np.arange(len(functions)).repeat(stops - starts)
        node, roots = np.arange(len(row)), np.cumsum(stops - starts) - 1
        row_start = (roots + 1 - (stops - starts))[row]
        instruction = starts[row] + node - row_start
        code, operand = functions.code[instruction], functions.operand[instruction]
        index = np.where(code == NUM, 0, operand).astype(int)
        # A leaf counts as its own argument, and a function's one argument counts twice.
        is_leaf = code <= CONST
        arguments = np.where(is_leaf, node, [row_start + index, node - 1])
        round_of = _schedule(code, arguments, roots)

        # Sort the nodes by round and opcode, so that each launch writes one contiguous slice.
        # The variables then come first, since they are leaves and have the lowest opcode.
        order = np.lexsort((code, round_of))
        position = order.argsort()
        is_constant, is_variable = code == CONST, code == VAR
        operand[is_constant] = functions.constants[row[is_constant], index[is_constant]]

        def upload(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)

        self._roots = upload(position[roots])
        self._variables = upload(np.stack([row[is_variable], index[is_variable]]))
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
        # Evaluate at x, and one step above and below it in each variable, in a single pass.
        steps = SLOPE_STEP * torch.eye(x.shape[-1], dtype=at.dtype, device=at.device)
        shifted = at[:, None] + torch.cat([0 * steps[:1], steps, -steps])[:, None]
        values = self._evaluate(shifted.flatten(1, 2)).unflatten(1, shifted.shape[1:3])
        above, below = values[:, 1:].mT.chunk(2, dim=-1)
        slope = ((above - below) / (2 * SLOPE_STEP)).nan_to_num()
        slope = slope.clamp(-self.slope_clip, self.slope_clip).to(x.dtype)
        return _cast(values[:, 0], x.dtype) + (slope * (x - x.detach())).sum(dim=-1)

    def _evaluate(self, x: Tensor) -> Tensor:
        """Run all the rounds at x, and return the values of the trees' roots."""
        row, variable = self._variables
        values = self._numbers.repeat(1, x.shape[1])
        values[: len(row)] = x[row, :, variable]
        for groups in self._rounds:
            first, last = groups[0][1], groups[-1][2]
            arguments = values[self._arguments[:, first:last]]
            for code, start, stop in groups:
                inputs = arguments[: _ARITIES[code], start - first : stop - first]
                _FUNCTIONS[code](*inputs, out=values[start:stop])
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
    """Convert y to `dtype`. Finite values are clamped, since infinity means a failed response."""
    largest = torch.finfo(dtype).max
    return torch.where(y.isinf(), y, y.clamp(-largest, largest)).to(dtype)


def _like(x: Tensor, values: np.ndarray) -> Tensor:
    """Convert an array to the type and device of `x`, without letting finite values overflow."""
    largest = torch.finfo(x.dtype).max
    clipped = np.where(np.isinf(values), values, values.clip(-largest, largest))
    return torch.from_numpy(clipped).to(x)
