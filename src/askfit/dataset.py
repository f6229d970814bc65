"""The table of measurements that every fit and every search works on.

A `Dataset` holds the inputs X, the response y with its error model, and what is needed to speak of
the table in the user's terms: column names, line numbers and group labels. It is immutable, so
selecting rows or changing the error model returns a new one.

Lognormal errors and errors in x are fitted by least squares on working values, which move as the
fit converges. X and y then hold those, and `measured` returns what the user gave.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.error_models import (
    MULTIVARIATE_PRECISION,
    BinomialNoise,
    GivenNoise,
    Noise,
    noise_for,
    rounding_step,
)
from askfit.errors import InputError

# Besides X, the noise and the lines, these fields may have an entry for each row.
OPTIONAL_ROW_FIELDS = ("groups", "subjects", "x_sigma", "original")


class Column(NamedTuple):
    """A column is described by the name and the unit that its file gives it."""

    name: str
    unit: str = ""
    origin: str = ""  # In a column of dates or clock times, this one counts as 0.

    @property
    def is_percentage(self) -> bool:
        """Return whether its unit or its name says that it is in percent."""
        return bool(re.search(r"(?i)%|per ?cent(?!ile)|(?<![a-z])pct", f"{self.name} {self.unit}"))

    @property
    def in_formula(self) -> str:
        """Return the name as formulas print it.

        It gets square brackets if it could be misread, as a constant such as c1 or as a sum.
        """
        plain = "".join(letter if letter.isprintable() else " " for letter in self.name)
        return plain if plain.isidentifier() and not re.fullmatch(r"c\d+", plain) else f"[{plain}]"


def default_names(variables: int) -> list[str]:
    """Return ["x"] for a single variable, and otherwise ["x1", "x2", ...]."""
    return ["x"] if variables == 1 else [f"x{index + 1}" for index in range(variables)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset keeps its rows sorted by X, so that their order in the file changes no fit.

    Build one with `Dataset.of`, which sorts them. Index it with a mask or with ascending indices
    to select rows.
    """

    X: np.ndarray  # (rows, variables)
    noise: Noise  # The error model also holds y.
    lines: np.ndarray  # (rows,) each row's line in its file, or else its position counted from 1
    x_columns: tuple[Column, ...] = (Column("x"),)
    y_column: Column = Column("y")  # noqa: RUF009
    line_word: str = "row"  # Messages call an entry of `lines` by this word.
    groups: np.ndarray | None = None  # (rows,) the label of each row's group, as text
    indicators: int = 0  # This many of X's last columns are 0/1 indicators of the groups.
    subjects: np.ndarray | None = None  # (rows,) the label of the subject that each row measures
    x_sigma: np.ndarray | None = None  # (rows, inputs) the standard errors of X
    original: "Dataset | None" = None  # the same rows as measured, if these are working values
    unselected: "Dataset | None" = None  # the rows that the user's condition leaves out
    # This gives the text behind any of "by", "subject", "trials", "x_sigma" and "where".
    sources: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        sigma: np.ndarray | None = None,
        lines: np.ndarray | None = None,
        trials: np.ndarray | None = None,
        selected: np.ndarray | None = None,
        **fields: Any,
    ) -> Self:
        """Build a dataset from floats, whose rows may come in any order.

        `X` is (rows, variables), or (rows,) for one variable. `sigma` is (rows,), and holds the
        standard deviations of y. With `trials`, (rows,), y counts successes, and is stored as their
        proportion. With neither, the errors start out as equal. Only the rows in the mask
        `selected` are to be fitted, and only they must be finite. Other keywords set the fields of
        the same name.
        """
        X = X[:, None] if X.ndim == 1 else X
        lines = np.arange(len(y)) + 1 if lines is None else lines
        rows = np.arange(len(y)) if selected is None else np.flatnonzero(selected)
        fields.setdefault("x_columns", tuple(map(Column, default_names(X.shape[1]))))
        if sigma is not None and trials is not None:
            raise InputError("Give either sigmas or trials, not both.")
        noise = Noise(y, step=rounding_step(y[rows])) if sigma is None else GivenNoise(y, sigma)
        data = cls(X, noise, lines, **fields)
        data = data if trials is None else data._as_proportions(trials, rows)
        if X.shape[1] > 1:
            data = replace(data, noise=replace(data.noise, precision=MULTIVARIATE_PRECISION))
        if len(rows) < len(y):
            is_finite = np.isfinite(X).all(axis=1) & np.isfinite(data.y)
            data = replace(data, unselected=data[np.setdiff1d(np.flatnonzero(is_finite), rows)])
        tie_breakers = [data.y] if sigma is None else [sigma, y]
        keys = [key[rows] for key in [*tie_breakers, *X.T[::-1]]]  # The last is the primary one.
        return data[rows[np.lexsort(keys)]]

    @np.errstate(all="ignore")
    def _as_proportions(self, trials: np.ndarray, rows: np.ndarray) -> Self:
        """Return the data with binomial errors, or raise InputError if `rows` cannot have those.

        A y in percent is a proportion already, as is one from 0 to 1 that is not always whole.
        """
        y, y_column = self.y, self.y_column
        if y_column.is_percentage and y[rows].max(initial=0) > 1:
            is_valid, y, y_column = (y >= 0) & (y <= 100), y / 100, Column(f"{y_column.name}/100")
        elif ((y[rows] >= 0) & (y[rows] <= 1)).all() and (y[rows] % 1).any():
            is_valid = np.ones(len(y), bool)
        else:
            is_valid, y = (y % 1 == 0) & (y >= 0) & (y <= trials), y / trials
            y_column = Column(f"{y_column.name}/{self.sources.get('trials') or 'trials'}")
        is_valid &= (trials >= 1) & (trials % 1 == 0)
        for row in rows[~is_valid[rows]][:1]:
            raise InputError(
                f"{self.line_word} {self.lines[row]} has {self.y[row]:g} successes in "
                f"{trials[row]:g} trials. Both must be whole numbers, with at least one trial, and "
                "no more successes than trials."
            )
        return replace(self, noise=BinomialNoise.of(y, trials, None), y_column=y_column)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: np.ndarray) -> Self:
        fields = {name: getattr(self, name) for name in OPTIONAL_ROW_FIELDS}
        fields = {name: values[rows] for name, values in fields.items() if values is not None}
        noise, lines = self.noise.of_rows(rows), self.lines[rows]
        return replace(self, X=self.X[rows], noise=noise, lines=lines, **fields)

    @property
    def measured(self) -> "Dataset":
        """Return the same rows with the X and y that were measured, in place of working values."""
        return self if self.original is None else self.original

    @property
    def measured_X(self) -> np.ndarray:
        """Return X as measured, with any indicators. Only in this are replicates equal."""
        if self.x_sigma is None:
            return self.X
        return np.column_stack([self.measured.X[:, : self.inputs], self.X[:, self.inputs :]])

    @property
    def y(self) -> np.ndarray:
        """Return the response, (rows,)."""
        return self.noise.y

    @property
    def x(self) -> np.ndarray:
        """Return the only input, (rows,). This raises ValueError if there are more."""
        return self.X.squeeze(axis=1)

    @property
    def variables(self) -> int:
        """Return the number of columns of X."""
        return self.X.shape[1]

    @property
    def inputs(self) -> int:
        """Return the number of columns of X that were measured, and are not group indicators."""
        return self.variables - self.indicators

    @cached_property
    def distinct(self) -> int:
        """Return the number of different rows of X. Replicates count once."""
        return int(np.count_nonzero(np.diff(self.X, axis=0).any(axis=1))) + 1

    @property
    def ends(self) -> np.ndarray:
        """Return the minimum and the maximum of each variable, (2, variables)."""
        return np.array([self.X.min(axis=0), self.X.max(axis=0)])

    @property
    def weighted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return X, y and the weights, as the least-squares solver takes them."""
        return self.X, self.noise.y, self.noise.weights

    def in_group(self, label: str) -> np.ndarray:
        """Return a mask, (rows,), of the rows that belong to this group."""
        return np.asarray(self.groups) == label

    def thinned(self, max_rows: int) -> Self:
        """Return a stratified sample of at most `max_rows` rows, with the first and the last."""
        if len(self) <= max_rows:
            return self
        # One row is drawn from each stratum, since evenly spaced rows could alias a periodic y.
        edges = np.linspace(0, len(self), max_rows + 1).astype(int)
        rows = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        rows[[0, -1]] = 0, len(self) - 1
        return self[rows]

    def with_errors(
        self, kind: str, curve: np.ndarray, dof: int = 0, kept: np.ndarray | None = None
    ) -> Self:
        """Return the same rows under the error model `kind`, weighted for the fitted `curve`.

        `noise_for` explains the arguments. The kind "given" keeps the user's sigmas.
        """
        if kind == "given":
            return self
        noise = noise_for(curve, kind, self.measured.noise, dof, kept)
        return replace(self, noise=noise, original=self.measured if kind == "lognormal" else None)
