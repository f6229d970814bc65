"""Checking what users pass from Python.

The formulas that a user names, by their text or as laws.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from askfit.dataset import Column, Dataset, default_names
from askfit.errors import InputError
from askfit.fit.parametric.formula import UserFormula, read_user_formula
from askfit.fit.parametric.laws import find_law

MAX_ROWS = 1_000_000


def table(values: ArrayLike, name: str, gaps: bool = False) -> np.ndarray:
    """(rows, columns) from that shape or from (rows,). With `gaps`, values need not be finite."""
    try:
        if hasattr(values, "toarray"):
            raise ValueError("a sparse matrix is not supported, so use .toarray()")
        if (dtype := np.asarray(values).dtype).kind in "cmM":
            cause = "Complex data not supported" if dtype.kind == "c" else ""
            raise ValueError(cause or f"convert {dtype} to the unit that you mean")
        array = np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold real numbers: {error}.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{name} should be one column or a table, but its shape is {array.shape}.")
    if not (array := array[:, None] if array.ndim == 1 else array).shape[1]:
        raise InputError(
            f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if not gaps and not (is_whole := np.isfinite(array).all(axis=1)).all():
        first = is_whole.argmin()
        raise InputError(f"{name} has a gap or infinity, first at index {first} (NaN or inf).")
    return array


def column(values: ArrayLike, name: str, gaps: bool = False) -> np.ndarray:
    """As `table`, for one column: (rows,)."""
    if (array := table(values, name, gaps)).shape[1] != 1:
        raise InputError(f"{name} should be one column, but its shape is {array.shape}.")
    return array[:, 0]


def names_of(X: object) -> list[str]:
    """A DataFrame's columns, if all are named."""
    names = list(getattr(X, "columns", []))
    if not all(isinstance(name, str) for name in names):
        return []
    if len(set(names)) < len(names):
        raise InputError("Two columns of X have the same name.")
    return names


def as_dataset(
    x: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None, names: Sequence[str] = ()
) -> Dataset:
    """From a user's arrays, which are checked. `sigma` is one number, or one for each row."""
    X, ys = table(x, "x"), column(y, "y")
    if len(X) != len(ys):
        raise InputError(f"x has {len(X)} rows, but y has {len(ys)}.")
    if len(X) > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} rows. Take a sample.")
    if sigma is not None:
        sigma = column(np.full(len(ys), sigma) if np.ndim(sigma) == 0 else sigma, "sigma")
        if len(sigma) != len(ys) or (sigma <= 0).any():
            raise InputError("sigma should be above zero: one number, or one for each row.")
    return Dataset.of(
        X, ys, sigma, x_columns=tuple(map(Column, names or default_names(X.shape[1])))
    )


def listed(texts: str | Sequence[str] | None) -> list[str]:
    """One text, several or none."""
    found = [texts] if isinstance(texts, str) else [] if texts is None else texts
    if not isinstance(found, list | tuple) or not all(isinstance(text, str) for text in found):
        raise InputError(f"Expected a text or a list of texts, not {texts!r}.")
    return list(found)


def read_formulas(texts: Sequence[str], laws: Sequence[str], data: Dataset) -> list[UserFormula]:
    """In the variables of these data. One that is given twice counts once."""
    names = [column.name for column in data.x_columns]
    formulas = [read_user_formula(text, names) for text in texts]
    formulas += [find_law(name, data.variables).read() for name in laws]
    return list({formula.label: formula for formula in formulas}.values())
