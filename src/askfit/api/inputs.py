"""This module checks the arrays and formulas that users pass from Python, and converts them.

Bad input raises `InputError`, which is a `ValueError`. Some messages contain phrases such as
"Complex data not supported", because scikit-learn's estimator checks look for them.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from askfit.dataset import Column, Dataset, default_names
from askfit.errors import InputError
from askfit.expr.conditions import Values, select_rows
from askfit.fit.parametric.formula import UserFormula, read_user_formula
from askfit.fit.parametric.laws import find_law
from askfit.text import input_aliases

MAX_ROWS = 1_000_000
# This maps the keys of a saved fit to the arguments of `SymbolicRegressor.fit`.
ROLES = {"by": "groups", "subject": "subject", "trials": "trials"}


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
        is_text = name == "x" and "string" in str(error)
        hint = " To fit each label of a column of text, pass it as groups." if is_text else ""
        raise InputError(f"{name} should hold real numbers: {error}.{hint}") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{name} should be one column or a table, but its shape is {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    if not array.shape[1]:
        raise InputError(
            f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if require_finite and not (is_finite := np.isfinite(array).all(axis=1)).all():
        raise InputError(
            f"{name} has NaN or infinity, first at index {is_finite.argmin()}. Drop such rows."
        )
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


def series_name(values: object) -> str:
    """Return the name of a Series or of a DataFrame's only column, or "" if it has none."""
    names = list(getattr(values, "columns", [getattr(values, "name", None)]))
    return names[0] if len(names) == 1 and isinstance(names[0], str) else ""


def as_labels(values: Any, name: str, rows: int) -> np.ndarray:
    """Convert labels of any type to text, (rows,). A missing one becomes ""."""
    if np.ndim(values) == 0 or np.shape(values) not in [(rows,), (rows, 1)]:
        raise InputError(f"{name} should hold one label for each of the {rows:,} rows.")
    return np.array([as_label(value) for value in np.asarray(values, object).flat], object)


def as_label(value: Any) -> str:
    """Return a label as text, or "" if it is missing. The group 7.0 is the group 7."""
    if isinstance(value, str):
        return value
    text = re.sub(r"^(-?\d+)\.0$", r"\1", str(value))
    return "" if text in ("None", "nan", "<NA>", "NaT") else text


def as_dataset(
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    names: Sequence[str] = (),
    *,
    groups: ArrayLike | None = None,
    subject: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    where: str | ArrayLike | None = None,
) -> Dataset:
    """Check the arrays that `SymbolicRegressor.fit` takes, and combine them in a `Dataset`.

    Without `names`, the inputs are called x, or x1, x2 and so on.
    """
    _check_aligned(
        X=x,
        y=y,
        sigma=sigma,
        groups=groups,
        subject=subject,
        trials=trials,
        x_sigma=x_sigma,
        where=where,
    )
    X, y_values = as_matrix(x, "x", where is None), as_vector(y, "y", where is None)
    if (rows := len(X)) != len(y_values):
        raise InputError(f"x has {len(X)} rows, but y has {len(y_values)}.")
    if rows > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} rows. Take a sample.")
    names, y_name = list(names or default_names(X.shape[1])), series_name(y) or "y"
    given = {"by": groups, "subject": subject, "trials": trials, "x_sigma": x_sigma}
    sources = {role: name for role, values in given.items() if (name := series_name(values))}
    arrays = {"x": X, "y": y_values}
    for name, values in [("sigma", sigma), ("trials", trials)]:
        if values is not None:
            arrays[name] = _for_each_row(
                as_vector(np.atleast_1d(values), name, False), name, (rows,)
            )
    if x_sigma is not None:
        arrays["x_sigma"] = _as_x_sigma(x_sigma, X.shape, names)
    for name, values in [("groups", groups), ("subject", subject)]:
        if values is not None:
            arrays[name] = as_labels(values, name, rows)

    selected = np.ones(rows, bool)
    if isinstance(where, str):
        columns = {role: arrays[role] for role in arrays if arrays[role].ndim == 1}
        columns |= {sources[role]: arrays[key] for role, key in ROLES.items() if role in sources}
        columns |= {y_name: y_values} | {name: X[:, i] for name, i in input_aliases(names).items()}
        readers = {name: partial(_as_values, cells) for name, cells in columns.items()}
        try:
            selected, sources["where"] = select_rows(where, readers, rows).rows, where
        except InputError as error:
            raise InputError(f"{error} For any other column, pass a boolean mask.") from None
    elif where is not None:
        selected = np.asarray(where)
        if selected.dtype != bool or selected.shape != (rows,):
            raise InputError("where should be a condition, or True or False for each row.")
    for name, array in arrays.items():
        _check_selected(name, array, selected)
    return Dataset.of(
        X,
        y_values,
        arrays.get("sigma"),
        trials=arrays.get("trials"),
        selected=selected,
        x_columns=tuple(map(Column, names)),
        y_column=Column(y_name),
        groups=arrays.get("groups"),
        subjects=arrays.get("subject"),
        x_sigma=arrays.get("x_sigma"),
        sources=sources,
    )


def _as_values(cells: np.ndarray) -> Values:
    """Return a column for a condition. Labels that are all numbers can be compared as numbers."""
    with suppress(ValueError):
        return Values(cells.astype(float))
    return Values(cells)


def _for_each_row(values: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat a single number, so that there is one for each row."""
    if values.shape != shape and values.size != 1:
        raise InputError(f"{name} should be above zero: one number, or one for each row.")
    return np.broadcast_to(values, shape).copy()


def _check_aligned(**columns: Any) -> None:
    """Refuse pandas objects whose rows have the same labels in another order."""
    indexes = {name: c.index for name, c in columns.items() if hasattr(c, "iloc")}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if len(index) == len(other) and not index.equals(other) and set(index) == set(other):
            raise InputError(
                f"{name} and {other_name} have their rows in different orders. Call sort_index() "
                "on both to match rows by label, or to_numpy() to match them by position."
            )


def _as_x_sigma(values: Any, shape: tuple[int, ...], names: Sequence[str]) -> np.ndarray:
    """Return the errors of X in its shape. With several inputs, a single row stands for all.

    Errors that have the names of inputs are matched by name, and the other inputs are exact.
    """
    given = list(values.keys()) if hasattr(values, "keys") else []
    if given and set(given) <= set(names):
        columns = [np.atleast_1d(values[name] if name in given else 0) for name in names]
        vectors = [as_vector(column, "x_sigma", require_finite=False) for column in columns]
        return np.column_stack([_for_each_row(v, "x_sigma", shape[:1]) for v in vectors])
    array = as_matrix(np.atleast_1d(values), "x_sigma", require_finite=False)
    array = array.T if shape[1] > 1 and np.ndim(values) == 1 else array
    if array.shape not in [shape, (1, shape[1]), (1, 1)]:
        raise InputError(
            f"x_sigma should be one number, one for each input, or of the shape {shape}."
        )
    return np.broadcast_to(array, shape).copy()


def _check_selected(name: str, array: np.ndarray, selected: np.ndarray) -> None:
    """Raise InputError if the argument with this name is unusable in a row that is to be fitted."""
    if array.dtype == object:
        problems = {"lacks a label": array == ""}
    else:
        problems = {"has NaN or infinity": ~np.isfinite(array)}
        problems["should be above zero, but is not"] = (array <= 0) & (name == "sigma")
        problems["is below zero"] = (array < 0) & (name == "x_sigma")
    for problem, is_bad in problems.items():
        if (rows := selected & (is_bad if is_bad.ndim == 1 else is_bad.any(axis=1))).any():
            raise InputError(f"{name} {problem}, first at index {rows.argmax()}.")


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
