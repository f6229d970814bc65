"""Answers to a network's questions: between its tensors and the kernel's arrays."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from askfit.expr.program import Functions

Ask = Callable[[np.ndarray], np.ndarray]  # x (sets, points, variables) to y (sets, points)
Oracle = Callable[[Tensor], Tensor]  # the same, in tensors


def as_oracle(ask: Ask) -> Oracle:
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
