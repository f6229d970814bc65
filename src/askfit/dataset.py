"""A table of measurements, as the engine takes it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.error_models import ROUNDING_OF_SEVERAL, GivenNoise, Noise, noise_about, rounding_step


class Column(NamedTuple):
    """A column's name and unit, as its file gives them."""

    name: str
    unit: str = ""
    origin: str = ""  # for dates and clock times, the one that counts as 0

    @property
    def in_formula(self) -> str:
        """The name, in square brackets if it could pass for anything else, such as c1 or a sum."""
        plain = "".join(letter if letter.isprintable() else " " for letter in self.name)
        return plain if plain.isidentifier() and not re.fullmatch(r"c\d+", plain) else f"[{plain}]"


def default_names(variables: int) -> list[str]:
    """x for a lone variable, and otherwise x1, x2 and so on."""
    return ["x"] if variables == 1 else [f"x{place + 1}" for place in range(variables)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in ascending order of X, so that the order in which they came changes no result."""

    X: np.ndarray  # (rows, variables)
    noise: Noise  # holds y too
    lines: np.ndarray  # (rows,) each row's line in its file, or else its place counted from 1
    x_columns: tuple[Column, ...] = (Column("x"),)
    y_column: Column = Column("y")  # noqa: RUF009
    line_word: str = "row"  # what `lines` are called
    groups: np.ndarray | None = None  # (rows,) each one's label, as text
    group_column: str = ""  # the name of the column that holds the labels
    indicators: int = 0  # So many of X's last columns only mark the rows of each group.

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        sigma: np.ndarray | None = None,
        lines: np.ndarray | None = None,
        **columns: Any,
    ) -> Self:
        """From finite floats in any order. X may be (rows,) for one variable. `sigma` is y's."""
        X = X[:, None] if X.ndim == 1 else X
        order = np.lexsort([*([] if sigma is None else [sigma]), y, *X.T[::-1]])
        noise = Noise(y, step=rounding_step(y)) if sigma is None else GivenNoise(y, sigma)
        columns.setdefault("x_columns", tuple(map(Column, default_names(X.shape[1]))))
        noise = replace(noise, precision=ROUNDING_OF_SEVERAL) if X.shape[1] > 1 else noise
        return cls(X, noise, np.arange(len(y)) + 1 if lines is None else lines, **columns)[order]

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        noise, lines = self.noise.of_rows(rows), self.lines[rows]
        return replace(self, X=self.X[rows], noise=noise, lines=lines, groups=groups)

    @property
    def y(self) -> np.ndarray:
        """(rows,)"""
        return self.noise.y

    @property
    def x(self) -> np.ndarray:
        """(rows,). Code that works for one variable only reads this, which fails for more."""
        return self.X.squeeze(axis=1)

    @property
    def variables(self) -> int:
        """The number of columns of X."""
        return self.X.shape[1]

    @property
    def inputs(self) -> int:
        """The number of columns of X that were measured."""
        return self.variables - self.indicators

    @cached_property
    def distinct(self) -> int:
        """The number of different rows of X."""
        return int(np.count_nonzero(np.diff(self.X, axis=0).any(axis=1))) + 1

    @property
    def ends(self) -> np.ndarray:
        """(2, variables): the lowest and the highest of each."""
        return np.array([self.X.min(axis=0), self.X.max(axis=0)])

    @property
    def weighted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X, y and the weights, for the solver."""
        return self.X, self.noise.y, self.noise.weights

    def in_group(self, label: str) -> np.ndarray:
        """(rows,) True for those of this group."""
        return np.asarray(self.groups) == label

    def thinned(self, most: int) -> Self:
        """At most this many rows, spread over the table, with its first and its last."""
        if len(self) <= most:
            return self
        # One row from each of equal stretches. Even steps could fall in time with a wave.
        edges = np.linspace(0, len(self), most + 1).astype(int)
        rows = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        rows[[0, -1]] = 0, len(self) - 1
        return self[rows]

    def with_errors(
        self, kind: str, curve: np.ndarray, dof: int = 0, kept: np.ndarray | None = None
    ) -> Self:
        """Return the rows with the weights of `noise_about`. Sigmas that were given stay."""
        if kind == "given":
            return self
        return replace(self, noise=noise_about(curve, kind, self.noise, dof, kept))
