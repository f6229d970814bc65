"""This module checks the arrays and formulas that users pass from Python, and converts them.

Bad input raises `InputError`, which is a `ValueError`. Some messages contain phrases such as
"Complex data not supported", because scikit-learn's estimator checks look for them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from askfit.dataset import Column, Dataset, default_names
from askfit.errors import InputError
from askfit.fit.parametric.formula import UserFormula, read_user_formula
from askfit.fit.parametric.laws import find_law

MAX_ROWS = 1_000_000


def as_matrix(values: ArrayLike, name: str, require_finite: bool = True) -> np.ndarray:
    """Convert values of shape (rows,) or (rows, columns) to floats of shape (rows, columns).

    Masked entries count as NaN. `name` is what the error messages call the values.
    """
    try:
        if hasattr(values, "toarray"):
            raise ValueError("a sparse matrix is not supported, so use .toarray()")
        if (dtype := np.asarray(values).dtype).kind == "c":
            raise ValueError("Complex data not supported")
        if dtype.kind in "mM":  # These are durations and dates.
            raise ValueError(f"convert {dtype} to the unit that you mean")
        array = np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold real numbers: {error}.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{name} should be one column or a table, but its shape is {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    if not array.shape[1]:
        raise InputError(
            f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if require_finite and not (is_finite := np.isfinite(array).all(axis=1)).all():
        raise InputError(f"{name} has NaN or infinity, first at index {is_finite.argmin()}.")
    return array


def as_vector(values: ArrayLike, name: str, require_finite: bool = True) -> np.ndarray:
    """Convert one column of values to floats of shape (rows,), with the checks of `as_matrix`."""
    if (array := as_matrix(values, name, require_finite)).shape[1] != 1:
        raise InputError(f"{name} should be one column, but its shape is {array.shape}.")
    return array[:, 0]


def column_names(X: object) -> list[str]:
    """Return a DataFrame's column names if they are all strings, and otherwise an empty list."""
    names = list(getattr(X, "columns", []))
    if not all(isinstance(name, str) for name in names):
        return []
    if len(set(names)) < len(names):
        raise InputError("Two columns of X have the same name.")
    return names


def as_dataset(
    x: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None, names: Sequence[str] = ()
) -> Dataset:
    """Check a user's arrays, and combine them in a `Dataset`.

    `x` is (rows,) or (rows, variables), and `y` is (rows,). `sigma` is the standard error of y, as
    one number or as (rows,). Without `names`, the inputs are called x, or x1, x2 and so on.
    """
    X, y = as_matrix(x, "x"), as_vector(y, "y")
    if len(X) != len(y):
        raise InputError(f"x has {len(X)} rows, but y has {len(y)}.")
    if len(X) > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} rows. Take a sample.")
    if sigma is not None:
        sigma = as_vector(np.full(len(y), sigma) if np.ndim(sigma) == 0 else sigma, "sigma")
        if len(sigma) != len(y) or (sigma <= 0).any():
            raise InputError("sigma should be above zero: one number, or one for each row.")
    x_columns = tuple(Column(name) for name in names or default_names(X.shape[1]))
    return Dataset.of(X, y, sigma, x_columns=x_columns)


def as_strings(value: str | Sequence[str] | None) -> list[str]:
    """Convert an argument that may be one string, several strings or None to a list."""
    if value is None:
        return []
    strings = [value] if isinstance(value, str) else value
    if not isinstance(strings, list | tuple) or not all(isinstance(s, str) for s in strings):
        raise InputError(f"Expected a string or a list of strings, not {value!r}.")
    return list(strings)


def read_formulas(texts: Sequence[str], laws: Sequence[str], data: Dataset) -> list[UserFormula]:
    """Parse formulas and look up named laws, in the variables of `data`. Duplicates count once."""
    names = [column.name for column in data.x_columns]
    formulas = [read_user_formula(text, names) for text in texts]
    formulas += [find_law(name, data.variables).read() for name in laws]
    return list({formula.label: formula for formula in formulas}.values())
