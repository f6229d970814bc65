"""Functions with points measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from askfit.expr.program import Functions


@dataclass(frozen=True)
class Corpus:
    """One function a row. Rows of unequal length are padded with NaN."""

    target: np.ndarray  # (rows,) the text that a network should write
    form: np.ndarray  # (rows,) infix text, which with `constants` is the function
    constants: np.ndarray  # (rows, most constants)
    x: np.ndarray  # (rows, points, variables)
    y: np.ndarray  # (rows, points), not finite where the function has no value
    x_score: np.ndarray  # (rows, points, variables), for scoring only; no points in training sets

    @classmethod
    def of(
        cls,
        target: Sequence[str],
        form: Sequence[str],
        x: np.ndarray,
        constants: np.ndarray | None = None,
        x_score: np.ndarray | None = None,
    ) -> Self:
        constants = np.empty((len(form), 0)) if constants is None else constants
        return cls(
            target=np.array(target, object),
            form=np.array(form, object),
            constants=constants,
            x=x,
            y=Functions.of(form, constants)(x),
            x_score=x[:, :0] if x_score is None else x_score,
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(_join([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def functions(self) -> Functions:
        return Functions.of(self.form.tolist(), self.constants)

    @property
    def y_score(self) -> np.ndarray:
        """The truth at `x_score`. Padding has none, even where the function is a constant."""
        return np.where(np.isnan(self.x_score[..., 0]), np.nan, self.functions(self.x_score))


def _join(arrays: list[np.ndarray]) -> np.ndarray:
    if arrays[0].ndim == 1:
        return np.concatenate(arrays)
    shape = np.max([array.shape for array in arrays], axis=0)
    joined = np.full((sum(map(len, arrays)), *shape[1:]), np.nan)
    start = 0
    for array in arrays:
        joined[start : start + len(array)][(slice(None), *map(slice, array.shape[1:]))] = array
        start += len(array)
    return joined
