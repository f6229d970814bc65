"""How well a model fits, in the usual numbers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.engine.model import Model, finite


class Goodness(NamedTuple):
    """R squared and the residual SD are unweighted. What is not defined is NaN."""

    r2: float
    residual_sd: float
    dof: int
    aicc: float  # Akaike's criterion, corrected for few rows. Infinite if they are too few

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, parts: Sequence[Model]) -> Self:
        """Of one model, or of several that were each fitted to their own rows."""
        y = np.concatenate([part.data.y for part in parts])
        unit = np.abs(y).max() or 1.0  # so that no square overflows
        rss, dof = sum(np.sum((p.residuals / unit) ** 2) for p in parts), sum(p.dof for p in parts)
        size = sum(part.n_estimated for part in parts)
        correction = 2 * size * (size + 1) / (len(y) - size - 1) if len(y) > size + 1 else math.inf
        return cls(
            float(1 - rss / np.sum(((y - y.mean()) / unit) ** 2)),
            float(unit * np.sqrt(rss / dof)) if dof > 0 else math.nan,
            dof,
            sum(part.deviance for part in parts) + 2 * size + correction,
        )

    def to_json(self) -> dict[str, Any]:
        """Plain values."""
        return {key: finite(value) for key, value in self._asdict().items()}
