"""Building and naming expressions, and putting a table into the units in which they are fitted.

An expression is a tree of terms and factors, stored as an array (see `compiled/layout.py`).
`compiled/edits.py` has the edits.

`LogScaler` divides each variable by its geometric mean, so that power laws stay near 1 whatever the
magnitudes of the data, and builds the least-squares `Objective` that compiled code reads.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES, NODE, TERM, Objective
from askfit.search.multivariate.compiled.program import TINY

BITS = 1 << np.arange(MAX_VARIABLES)  # Each variable has this bit in a mask.
NO_POWERS = np.zeros(MAX_VARIABLES)  # These are the exponents of a constant term.


def term(weight: float, exponents: np.ndarray = NO_POWERS, odd: int | None = None) -> Expression:
    """Build a power law from `exponents`, (MAX_VARIABLES,), by default with the implied signs."""
    odd = implied_signs(exponents) if odd is None else odd
    return np.array([(TERM, 0, weight, odd, 0, exponents)], NODE)


def implied_signs(exponents: np.ndarray) -> int:
    """Return a mask with a bit for each exponent that is an odd whole number."""
    return sum(1 << index for index, power in enumerate(exponents.tolist()) if power % 2 == 1)


def join(parts: Iterable[Expression]) -> Expression:
    """Concatenate the arrays. If they are whole expressions, the result is their sum."""
    return np.frombuffer(bytearray(b"".join([part.tobytes() for part in parts])), NODE)


def structure_key(expression: Expression) -> str:
    """Return a key that ignores the values of fitted constants, and the order of the parts."""
    texts: dict[int, list[str]] = {}
    for kind, depth, value, odd, free, exponents in reversed(expression.tolist()):
        text = _powers_text(free, *(exponents.tolist() if kind == TERM else [value]))
        inner = ",".join(sorted(texts.pop(depth + 1, [])))
        texts.setdefault(depth, []).append(f"{kind}:{text}:{odd}({inner})")
    return ",".join(sorted(texts[0]))


@lru_cache(maxsize=1 << 12)
def _powers_text(free: int, *powers: float) -> str:
    """Write the exponents, with a C for each whose bit is set in `free`."""
    # Adding 0.0 turns -0.0 into 0.0, which the cache could not tell apart.
    return " ".join("C" if free >> i & 1 else f"{p + 0.0:g}" for i, p in enumerate(powers))


class LogScaler(NamedTuple):
    """A change of units: variable i becomes (X[:, columns[i]] - origins[i]) / exp(centres[i])."""

    columns: np.ndarray  # (variables,) the columns of X that are searched
    origins: np.ndarray  # (variables,)
    centres: np.ndarray  # (MAX_VARIABLES,) the mean logs, padded with zeros
    y_unit: float  # An expression's value stands for y / y_unit.

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, columns: np.ndarray, origins: np.ndarray) -> Self:
        """Return the scaler whose units are the geometric means of these columns, and of y."""
        centres = np.zeros(MAX_VARIABLES)
        centres[: len(columns)] = [mean_log(x) for x in (X[:, columns] - origins).T]
        return cls(columns, origins, centres, float(np.exp(mean_log(y))))

    def objective(self, X: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Objective:
        """Return the plain least-squares objective at the user's X, (rows, all columns).

        `target` and `weights` are (rows,), and are used as they are.
        """
        x = np.ascontiguousarray((X[:, self.columns] - self.origins).T)
        return Objective(
            logs=np.log(np.abs(x) + (x == 0)) - self.centres[: len(x), None] * (x != 0),
            signs=np.sign(x),
            negative_bits=int(BITS[: len(x)] @ (x < 0).any(axis=1)),
            zero_bits=int(BITS[: len(x)] @ (x == 0).any(axis=1)),
            loss=layout.PLAIN_LOSS,
            target=target,
            target_signs=np.sign(target),
            weights=weights,
            scale=np.ones(len(target)),
        )


def mean_log(values: np.ndarray) -> float:
    """Return the mean of log|value| over the values that are not zero, or 0 if there are none."""
    sizes = np.abs(values[values != 0])
    return float(np.log(sizes).mean()) if len(sizes) else 0.0


def with_log_loss(objective: Objective) -> Objective:
    """Compare the logs of absolute values, which makes residuals relative and ignores zeros.

    A power law is then linear in its exponents, and a wrong sign is no barrier to a fit.
    """
    sizes = np.abs(objective.target)
    target, weights = np.log(sizes + TINY), 1.0 * (sizes > TINY)
    return objective._replace(loss=layout.LOG_LOSS, target=target, weights=weights)


def with_asinh_loss(objective: Objective, scale: np.ndarray) -> Objective:
    """Make residuals relative for values beyond 1/`scale`, (rows,), and absolute nearer zero."""
    target, weights = np.arcsinh(objective.target * scale), np.ones(len(scale))
    return objective._replace(loss=layout.ASINH_LOSS, target=target, scale=scale, weights=weights)
