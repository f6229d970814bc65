"""How well a model fits, in the usual numbers.

What a fit returns.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.dataset import Column, Dataset
from askfit.fit.intervals.curve import Curve, WeightedModel
from askfit.fit.intervals.profile import estimate, mentions_any, read_quantities
from askfit.fit.intervals.saved import FORMAT_VERSION, band_to_json
from askfit.fit.model import Constant, Model, finite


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


# Notes with these codes say what was done. The others give a reason to doubt the fit.
REMARKS = (
    *("relative_noise", "combined_noise", "poisson_noise", "scaled_sigmas", "searched", "shifted"),
    *("unused", "not_fitted", "not_tested", "rivals", "weak"),
)


class Note(NamedTuple):
    """Something that the user should know before trusting a fit."""

    code: str  # what kind of thing, such as "pole"
    text: str  # whole sentences


class NamedLaw(NamedTuple):
    """A law that a found formula turned out to be."""

    name: str
    title: str
    model: Model  # in the law's own constants
    aliases: tuple[str, ...] = ()  # the titles of other laws that are the same curve

    def to_json(self) -> dict[str, Any]:
        """Plain values."""
        record = self.model.to_json()
        return {"name": self.name} | {key: record[key] for key in ("template", "constants")}


@dataclass(frozen=True)
class FitResult:
    """The chosen model, the others that are worth seeing, and the notes."""

    data: Dataset  # the rows that were fitted, with the noise that was assumed
    chosen: Model
    candidates: tuple[Model, ...]  # from simple to accurate; `chosen` is among them
    rivals: tuple[Model, ...] = ()  # as good as `chosen`, but different functions
    notes: tuple[Note, ...] = ()
    outliers: Dataset | None = None  # They were excluded, unless they are in `data`.
    derived: tuple[Constant, ...] = ()
    law: NamedLaw | None = None
    # Those that the bands average over, worked out when they are first needed
    members: Callable[[], tuple[WeightedModel, ...]] = tuple

    @cached_property
    def curve(self) -> Curve:
        """The chosen formula with its bands."""
        return Curve.of(self.chosen, self.members())

    @property
    def goodness(self) -> Goodness:
        """Of the chosen model."""
        return Goodness.of([self.chosen])

    @property
    def form_nats(self) -> float:
        """What it cost to find the form, if it was searched for."""
        return self.chosen.form_nats

    def deriving(self, texts: Sequence[str]) -> Self:
        """With these quantities, as in "half_life=log(2)/k". They may be in a law's constants."""
        model = self.chosen
        if self.law and not mentions_any(texts, model.names):
            model = self.law.model
        derived = (estimate(model, *quantity) for quantity in read_quantities(texts, model.names))
        return replace(self, derived=tuple(derived))

    def with_models(self, change: Callable[[Model, bool], Model]) -> Self:
        """Each one changed. `change` is also told whether it is the answer, or an alternative."""
        chosen = change(self.chosen, True)
        candidates = (chosen if m is self.chosen else change(m, False) for m in self.candidates)
        return replace(
            self,
            chosen=chosen,
            candidates=tuple(candidates),
            rivals=tuple(change(model, False) for model in self.rivals),
            law=self.law and self.law._replace(model=change(self.law.model, True)),
        )

    @property
    def set_aside(self) -> list[int]:
        """The lines of the rows that were not fitted."""
        return lines_aside(self.outliers, self.data)

    def to_json(self) -> dict[str, Any]:
        """Plain values, under the keys that docs/fitting.md lists."""
        return self.chosen.to_json() | {
            **about_table(self.data),
            **self.goodness.to_json(),
            "latex": self.chosen.latex(with_y=True),
            "covariance": matrix_to_json(self.chosen.covariance),
            "derived": [derived_to_json(quantity) for quantity in self.derived],
            "law": self.law and self.law.to_json(),
            "unused": self.chosen.unused,
            "candidates": [m.to_json() | {"chosen": m is self.chosen} for m in self.candidates],
            "rivals": [model.to_json() for model in self.rivals],
            "set_aside": self.set_aside,
            "notes": [note.text for note in self.notes],
            "warnings": warnings_among(self.notes),
            "band": band_to_json(self.curve),
        }


def warnings_among(notes: Sequence[Note]) -> list[str]:
    """Return the texts of the notes that should be repeated wherever the fit is used."""
    return [note.text for note in notes if note.code not in REMARKS]


def lines_aside(wild: Dataset | None, fitted: Dataset) -> list[int]:
    """Of the wild rows that were not fitted."""
    return [] if wild is None else np.setdiff1d(wild.lines, fitted.lines).tolist()


def about_table(data: Dataset) -> dict[str, Any]:
    """The keys that say what was fitted."""
    return {
        "format_version": FORMAT_VERSION,
        "points": len(data),
        "errors": data.noise.kind,
    } | describe_columns(data.x_columns, data.y_column)


def describe_columns(x_columns: Sequence[Column], y_column: Column) -> dict[str, Any]:
    """Names, units and origins. With several inputs, the keys for a lone one are null."""
    record: dict[str, Any] = {}
    for key in Column._fields:
        texts = [getattr(column, key) or None for column in x_columns]
        record |= {f"x_{key}": texts[0] if len(texts) == 1 else None, f"x_{key}s": texts}
        record |= {f"y_{key}": getattr(y_column, key) or None}
    return record


def matrix_to_json(matrix: np.ndarray) -> list[list[float | None]]:
    """As rows."""
    return [list(map(finite, row)) for row in matrix.tolist()]


def derived_to_json(quantity: Constant) -> dict[str, Any]:
    """Without what only a constant can be."""
    return {
        key: v
        for key, v in quantity.to_json().items()
        if key not in ("tidied", "fixed", "free_value")
    }
