"""A `FitResult` is what a fit returns: the chosen model, the alternatives to it, and the notes.

The command line and the Python interface both work from its JSON. The helpers at the end build
the parts of that JSON which a fit by groups has too.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import fdtrc

from askfit.dataset import Column, Dataset
from askfit.fit.intervals.curve import Curve, WeightedModel
from askfit.fit.intervals.profile import estimate, mentions_any, read_quantities
from askfit.fit.intervals.saved import FORMAT_VERSION, band_to_json
from askfit.fit.model import Constant, Model, finite

MIN_REPLICATES = 5  # So many rows must repeat an x for their scatter to test the formula.
# Notes with these codes only say what was done. All others are warnings: reasons to doubt the fit.
INFORMATIVE_CODES = (
    *("relative_noise", "combined_noise", "poisson_noise", "scaled_sigmas", "searched", "shifted"),
    *("unused", "not_fitted", "not_tested", "rivals", "weak", "lognormal_noise", "subjects"),
    *("peaks", "ridge"),
)


class Note(NamedTuple):
    """A note tells the user something to know before trusting a fit."""

    code: str  # It names the kind of note, such as "pole", and stays the same if the text changes.
    text: str  # It consists of whole sentences.


class Goodness(NamedTuple):
    """These are the usual goodness-of-fit statistics. One that is not defined is NaN."""

    r2: float  # It is unweighted.
    residual_sd: float  # It is unweighted, and in y's units.
    dof: int  # the residual degrees of freedom
    aicc: float  # Akaike's criterion, corrected for small samples. It is inf for too few rows.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, models: Sequence[Model]) -> Self:
        """Compute the statistics of one model, or of several that each fit their own rows."""
        y = np.concatenate([model.data.measured.y for model in models])
        unit = np.abs(y).max() or 1.0  # In this unit, no square overflows.
        rss = sum(np.sum((model.measured_residuals / unit) ** 2) for model in models)
        dof = sum(model.dof for model in models)
        n, k = len(y), sum(model.n_estimated for model in models)
        correction = 2 * k * (k + 1) / (n - k - 1) if n > k + 1 else math.inf
        return cls(
            r2=float(1 - rss / np.sum(((y - y.mean()) / unit) ** 2)),
            residual_sd=float(unit * np.sqrt(rss / dof)) if dof > 0 else math.nan,
            dof=max(dof, 0),
            aicc=sum(model.deviance for model in models) + 2 * k + correction,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the statistics as JSON values."""
        return {key: finite(value) for key, value in self._asdict().items()}


class LackOfFit(NamedTuple):
    """This is the F test of the formula's residuals against the scatter between replicates."""

    statistic: float
    extra_dof: int  # There are this many more distinct points than constants.
    dof: int  # This many rows repeat a point.
    p: float


@np.errstate(all="ignore")
def lack_of_fit(model: Model) -> LackOfFit | None:
    """Test the model for lack of fit, or return None if its rows allow no such test.

    The test needs replicates, and takes rows to be independent and their x to be exact.
    """
    data = model.data
    is_binomial = data.measured.noise.kind == "binomial"
    if data.subjects is not None or data.x_sigma is not None or is_binomial:
        return None
    points = data.X
    if data.groups is not None:
        points = np.column_stack([points, np.unique(data.groups, return_inverse=True)[1]])
    point_of_row = np.unique(points, axis=0, return_inverse=True)[1]
    weights = data.noise.weights / data.noise.weights.max()
    precisions = np.bincount(point_of_row, weights**2)
    means = np.bincount(point_of_row, weights**2 * model.residuals) / precisions
    pure_error = float(np.sum((weights * (model.residuals - means[point_of_row])) ** 2))
    replicates = len(data) - len(means)
    if replicates < MIN_REPLICATES or (extra_dof := model.dof - replicates) < 1 or not pure_error:
        return None
    ratio = float(precisions @ means**2) / extra_dof / (pure_error / replicates)
    p = float(fdtrc(extra_dof, replicates, ratio))
    return LackOfFit(ratio, extra_dof, replicates, p) if math.isfinite(ratio) else None


class NamedLaw(NamedTuple):
    """This records that a searched formula is a named law, such as Michaelis-Menten."""

    name: str  # as --law takes it
    title: str  # as a sentence names it
    model: Model  # the same curve in the law's constants
    aliases: tuple[str, ...] = ()  # the titles of other laws that give the same curve

    def to_json(self) -> dict[str, Any]:
        """Return the law's names, template and constants as JSON values."""
        record, names = self.model.to_json(), {"name": self.name, "title": self.title}
        formula = {key: record[key] for key in ("template", "template_text", "constants")}
        return names | {"aliases": list(self.aliases)} | formula


@dataclass(frozen=True)
class FitResult:
    """A result holds the chosen model, the others that are worth seeing, and the notes."""

    data: Dataset  # the rows that were fitted, with the error model that was assumed
    chosen: Model
    candidates: tuple[Model, ...]  # They run from simple to accurate, and include `chosen`.
    rivals: tuple[Model, ...] = ()  # These are different functions that fit as well as `chosen`.
    notes: tuple[Note, ...] = ()
    outliers: Dataset | None = None  # They were excluded, unless they are also in `data`.
    derived: tuple[Constant, ...] = ()  # the quantities that the user asked to have derived
    law: NamedLaw | None = None
    # This returns the models that the bands average over. It is called only when they are needed.
    members: Callable[[], tuple[WeightedModel, ...]] = tuple

    @cached_property
    def curve(self) -> Curve:
        """Return the chosen formula with its confidence and prediction bands."""
        return Curve.of(self.chosen, self.members())

    @property
    def goodness(self) -> Goodness:
        """Return the goodness of fit of the chosen model."""
        return Goodness.of([self.chosen])

    @property
    def form_nats(self) -> float:
        """Return the description length of the form if it was searched for, and otherwise 0."""
        return self.chosen.form_nats

    @property
    def set_aside(self) -> list[int]:
        """Return the line numbers of the outliers that were excluded."""
        return excluded_lines(self.outliers, self.data)

    def deriving(self, texts: Sequence[str]) -> Self:
        """Return the result with estimates of derived quantities, such as "half_life=log(2)/k".

        They may use the constants of the chosen model, or else those of its named law.
        """
        model = self.chosen
        if self.law and not mentions_any(texts, model.names):
            model = self.law.model
        quantities = read_quantities(texts, model.names)
        return replace(self, derived=tuple(estimate(model, q.name, q.tree) for q in quantities))

    def with_models(self, change: Callable[[Model, bool], Model]) -> Self:
        """Return the result with `change` applied to each of its models.

        The second argument of `change` is True for the chosen model and its named law, and False
        for the alternatives.
        """
        chosen = change(self.chosen, True)
        candidates = (chosen if m is self.chosen else change(m, False) for m in self.candidates)
        return replace(
            self,
            chosen=chosen,
            candidates=tuple(candidates),
            rivals=tuple(change(model, False) for model in self.rivals),
            law=self.law and self.law._replace(model=change(self.law.model, True)),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the documented output of `askfit fit --json`, which is also a saved fit."""
        return self.chosen.to_json() | {
            **describe_table(self.data),
            **self.goodness.to_json(),
            "lack_of_fit": (test := lack_of_fit(self.chosen)) and test._asdict(),
            "widening": finite(self.chosen.widening),
            "covariance": matrix_to_json(self.chosen.covariance),
            "derived": [derived_to_json(quantity) for quantity in self.derived],
            "law": self.law and self.law.to_json(),
            "unused": self.chosen.unused,
            "candidates": [m.to_json() | {"chosen": m is self.chosen} for m in self.candidates],
            "rivals": [model.to_json() for model in self.rivals],
            "set_aside": self.set_aside,
            "outliers": [] if self.outliers is None else sorted(self.outliers.lines.tolist()),
            "notes": [note.text for note in self.notes],
            "warnings": warnings_among(self.notes),
            "band": band_to_json(self.curve),
        }


def warnings_among(notes: Sequence[Note]) -> list[str]:
    """Return the texts of the notes that should be repeated wherever the fit is used."""
    return [note.text for note in notes if note.code not in INFORMATIVE_CODES]


def excluded_lines(outliers: Dataset | None, fitted: Dataset) -> list[int]:
    """Return the line numbers of the outliers that are not among the fitted rows."""
    return [] if outliers is None else np.setdiff1d(outliers.lines, fitted.lines).tolist()


def describe_table(data: Dataset) -> dict[str, Any]:
    """Return the JSON keys that give the format's version and say what was fitted."""
    record = {"format_version": FORMAT_VERSION, "points": len(data), "errors": data.noise.name}
    record["x_errors"] = data.x_sigma is not None
    record |= {key: data.sources.get(key) for key in ("subject", "trials", "x_sigma", "where")}
    record["subjects"] = count_subjects(data)
    return record | describe_columns(data.x_columns, data.y_column)


def count_subjects(data: Dataset) -> int | None:
    """Return the number of subjects, or None if the rows are not repeated measures."""
    return None if data.subjects is None else len(set(data.subjects))


def describe_columns(x_columns: Sequence[Column], y_column: Column) -> dict[str, Any]:
    """Return the JSON keys for the columns' names, units and origins.

    A plural key such as "x_names" lists every input. "x_name" is null unless there is only one.
    """
    record: dict[str, Any] = {}
    for key in Column._fields:
        texts = [getattr(column, key) or None for column in x_columns]
        record |= {f"x_{key}": texts[0] if len(texts) == 1 else None, f"x_{key}s": texts}
        record |= {f"y_{key}": getattr(y_column, key) or None}
    return record


def matrix_to_json(matrix: np.ndarray) -> list[list[float | None]]:
    """Return the matrix as a list of rows, with None for each entry that is not finite."""
    return [list(map(finite, row)) for row in matrix.tolist()]


def derived_to_json(quantity: Constant) -> dict[str, Any]:
    """Return a derived quantity as JSON values, without the keys that only a constant needs."""
    record = quantity.to_json()
    return {key: record[key] for key in ("name", "value", "stderr", "low", "high")}
