"""Checking what users pass from Python."""

import numpy as np
from numpy.typing import ArrayLike

from askfit.engine.dataset import Column, Dataset
from askfit.errors import InputError

MOST_ROWS = 1_000_000


def column(values: ArrayLike, name: str, gaps: bool = False) -> np.ndarray:
    """(rows,) from that shape or from (rows, 1). With `gaps`, values need not be finite."""
    try:
        if (dtype := np.asarray(values).dtype).kind in "cmM":
            raise ValueError(f"convert {dtype} to the unit that you mean")
        array = np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold real numbers: {error}.") from None
    if array.ndim not in (1, 2) or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} should be one column, but its shape is {array.shape}.")
    if not gaps and not np.isfinite(array).all():
        raise InputError(
            f"{name} has a gap or infinity, first at index {np.isfinite(array).argmin()}."
        )
    return array.reshape(-1)


def as_dataset(
    x: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None, x_name: str = "x"
) -> Dataset:
    """From a user's arrays, which are checked. `sigma` is one number, or one for each row."""
    xs, ys = column(x, "x"), column(y, "y")
    if len(xs) != len(ys):
        raise InputError(f"x has {len(xs)} rows, but y has {len(ys)}.")
    if len(xs) > MOST_ROWS:
        raise InputError(f"There are more than {MOST_ROWS:,} rows. Take a sample.")
    if sigma is not None:
        sigma = column(np.full(len(ys), sigma) if np.ndim(sigma) == 0 else sigma, "sigma")
        if len(sigma) != len(ys) or (sigma <= 0).any():
            raise InputError("sigma should be above zero: one number, or one for each row.")
    return Dataset.of(xs, ys, sigma, x_columns=(Column(x_name),))
