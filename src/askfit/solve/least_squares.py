"""The way in to the solver, from Python."""

from typing import NamedTuple

import numpy as np

from askfit.errors import InputError
from askfit.solve.marquardt import Descent, fit_from_starts
from askfit.solve.separable import Separable

# X: (rows, variables), y: (rows,), and what each residual is multiplied by: (rows,). All float64.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


class Solution(NamedTuple):
    """The best constants that were reached."""

    constants: np.ndarray  # (constants,)
    rss: float  # the weighted sum of squares; infinite if no start gave finite values
    jacobian: np.ndarray  # (constants, rows), weighted
    poles: int  # between neighbouring rows, which means something if they are sorted by x
    evaluations: int  # of the formula or its slopes on all the rows


def solve(
    formula: Separable,
    rows: Rows,
    starts: np.ndarray,
    descent: Descent,
    scouts: int = 0,
    good_enough: float = 0.0,
) -> Solution:
    """Fit the formula's constants from `starts`: (starts, constants).

    The `scouts` starts that fit best as they are each get a short descent, until one reaches a sum
    of squares of `good_enough`. The best of all then gets the whole `descent`.
    """
    starts = np.array(starts, np.float64, order="C")
    if starts.shape[1] < formula.n_constants or not len(starts):  # compiled code checks no index
        raise ValueError(f"Need starts of {formula.n_constants} constants, not {starts.shape}")
    if formula.n_variables > rows[0].shape[1]:
        raise InputError(
            f"A formula needs {formula.n_variables} variables, and the data have fewer."
        )
    given = np.ascontiguousarray(rows[0].T), *rows[1:], starts, scouts, good_enough, descent[:]
    constants, rss, jacobian, poles, evaluations, _ = fit_from_starts(*formula[:3], *given)
    return Solution(constants, rss, jacobian, poles, evaluations)
