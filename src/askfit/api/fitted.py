"""A `Fit` is a finished analysis, whether it was just made or was read from a file.

It predicts y from x, and reads x off y. In its methods, `level` is the intervals' confidence level,
and `kind` is "confidence" for the curve itself or "prediction" for a new measurement.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from askfit.dataset import Column, Dataset
from askfit.errors import InputError
from askfit.fit.intervals.curve import Curve
from askfit.fit.intervals.inverse import mean_reading, pool_readings, predict_inverse
from askfit.fit.intervals.saved import Record, read_saved_fit

MAX_INVERSE_VALUES = 1000
# These keys of a fit by groups describe all the groups together, so one group's fit lacks them.
JOINT_KEYS = {"groups", "by", "shared", "difference", "left_out", "ranking"}
JOINT_KEYS |= {"r2", "residual_sd", "dof", "aicc", "lack_of_fit", "widening"}


class Predictions(NamedTuple):
    """These arrays have one entry for each point, or for each solution of an inverse prediction.

    `stderr` and the interval from `low` to `high` describe y, or else the input that was solved
    for. An entry that is not known is NaN.
    """

    X: np.ndarray  # (entries, variables)
    y: np.ndarray  # (entries,), as are the next three
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    notes: list[str]
    groups: Sequence[str] | None = (
        None  # Each row has a label if the rows use their groups' curves.
    )
    solved_for: int | None = None  # the index of that input


@dataclass(frozen=True)
class Fit:
    """A fit holds its JSON record, its curves, and the table if it was not read from a file."""

    record: Record
    curves: Mapping[str, Curve]  # The key is a group's label, or "" if there are no groups.
    data: Dataset | None = None  # It has the rows as measured, including any outliers.

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a saved fit, or raise InputError."""
        return cls(*read_saved_fit(path))

    @property
    def labels(self) -> list[str]:
        """Return the labels of the groups, if there are any."""
        return [label for label in self.curves if label]

    @property
    def x_columns(self) -> tuple[Column, ...]:
        """Return the inputs."""
        return next(iter(self.curves.values())).x_columns

    @property
    def y_column(self) -> Column:
        """Return the output."""
        return next(iter(self.curves.values())).y_column

    @property
    def curve(self) -> Curve:
        """Return the only curve, or raise InputError if there are groups."""
        if self.labels:
            raise self._unknown_group()
        return self.curves[""]

    def group(self, label: str) -> Self:
        """Return the fit of one group, whose constants have their plain names."""
        if not self.labels:
            raise InputError("This fit has no groups.")
        if label not in self.curves:
            raise self._unknown_group()
        entry = self.record["groups"][self.labels.index(label)]
        record = {key: value for key, value in self.record.items() if key not in JOINT_KEYS} | entry
        if covariance := record.get("covariance"):
            index_of = {c["name"]: index for index, c in enumerate(self.record["constants"])}
            names = [constant["name"] for constant in entry["constants"]]
            indices = [index_of.get(f"{name}[{label}]", index_of.get(name)) for name in names]
            record["covariance"] = [[covariance[i][j] for j in indices] for i in indices]
        suffix = f"[{label}]"
        record["derived"] = [
            quantity | {"name": quantity["name"].removesuffix(suffix)}
            for quantity in record.get("derived", [])
            if quantity["name"].endswith(suffix) or not quantity["name"].endswith("]")
        ]
        data = None if self.data is None else self.data[self.data.in_group(label)]
        if data is not None and (others := data.unselected) is not None:
            data = replace(data, unselected=others[others.in_group(label)])
        return type(self)(record, {"": self.curves[label]}, data)

    def predict(
        self, X: np.ndarray, level: float, kind: str, labels: Sequence[str] | None = None
    ) -> Predictions:
        """Predict y at X, which is (points, variables) and has NaN for a missing value.

        A fit by groups needs each point's label. A point of an unknown group gets no prediction.
        """
        curves = {"": self.curve} if labels is None else self.curves
        of_row = np.array([""] * len(X) if labels is None else labels, object)
        values = np.full((4, len(X)), np.nan)  # The rows are y, stderr, low and high.
        is_complete, is_known, parts = ~np.isnan(X).any(axis=1), np.zeros(len(X), bool), []
        for label, curve in curves.items():
            rows = is_complete & (of_row == label)
            is_known |= rows
            values[:, rows] = curve.predict(X[rows], level, kind)
            parts.append((curve, X[rows]))
        y, stderr, low, high = values
        notes = _reliability_notes(parts, len(X))
        if count := np.count_nonzero(~is_complete):
            notes.append(
                f"{count:,} of the {len(X):,} rows lack a number, and so have no prediction."
            )
        if count := np.count_nonzero(~np.isfinite(y) & is_known):
            notes.append(f"The formula has no value at {count:,} of the {len(X):,} points.")
        present = set(of_row)
        used = [group for group in self.record.get("groups", []) if group["name"] in present]
        notes += _fit_warnings([self.record] if labels is None else used)
        return Predictions(X, y, stderr, low, high, notes, labels)

    def inverse(
        self, y: np.ndarray, level: float, kind: str, held: Mapping[int, float], pools: bool
    ) -> Predictions:
        """Find each x at which the curve reaches each y, (values,).

        `held` gives the values of all the inputs but one, by their indices. With `pools`, the y are
        replicate readings of one sample.
        """
        curve, names = self.curve, [column.name for column in self.x_columns]
        if not 0 < len(y) <= MAX_INVERSE_VALUES or not np.isfinite([*y, *held.values()]).all():
            raise InputError(
                f"An inverse prediction takes 1 to {MAX_INVERSE_VALUES:,} finite numbers."
            )
        if len(held) != len(names) - 1:
            raise InputError(
                f"To solve for one of {', '.join(names)}, give one value for each of the others, "
                "with --at or at."
            )
        point = np.array([held.get(index, np.nan) for index in range(len(names))])
        free, notes = int(np.isnan(point).argmax()), []
        curve.predict(np.empty((0, len(names))), level, kind)  # This checks the level and the kind.
        if pools:
            readings, y = y, np.array([mean_reading(curve, y)])
            found = predict_inverse(replace(curve, members=()), y[0], level, kind, point)
            if self.record.get("subjects"):
                notes.append("Readings of one subject deviate together, so they count as one.")
            elif found:
                curve = pool_readings(curve, readings, np.nan_to_num(point, nan=found[0].x)[None])
        rows = []
        for target in y.tolist():
            roots = predict_inverse(curve, target, level, kind, point)
            rows += [(target, *root) for root in roots]
            equation = f"{curve.y_column.name or 'y'} = {target:.15g}"
            if not roots:
                notes.append(f"There is no solution for {equation}: the curve does not reach it.")
            elif len(roots) > 1:
                notes.append(f"There are several solutions for {equation}: {len(roots)}.")
        y, x, stderr, low, high = np.array(rows).reshape(-1, 5).T
        if np.isinf([low, high]).any():
            notes.append("An interval is open where the band never leaves that y.")
        X = np.where(np.isnan(point), x[:, None], point)
        notes += [*_reliability_notes([(curve, X)], len(X)), *_fit_warnings([self.record])]
        return Predictions(X, y, stderr, low, high, notes, solved_for=free)

    def _unknown_group(self) -> InputError:
        return InputError(
            f"This fit has the groups {', '.join(self.labels)}. Choose one with --group, or in "
            "Python with the method group."
        )


def _reliability_notes(parts: Sequence[tuple[Curve, np.ndarray]], total: int) -> list[str]:
    """Note any missing intervals, and how many of the `total` points are extrapolations.

    Each part pairs a curve with the (points, variables) at which it was used.
    """
    notes, outside = [], 0
    for curve, X in parts:
        if curve.ends is None:
            return ["This fit was saved before askfit had bands. Fit it again for those."]
        if not curve.members and (len(X) or len(parts) == 1):
            notes = ["The fit has no bands: it has no degrees of freedom left, or its counts jump."]
        outside += int(np.count_nonzero(((curve.ends[0] > X) | (curve.ends[1] < X)).any(axis=1)))
    if outside:
        notes.append(f"{outside:,} of {total:,} lie beyond the range of the data.")
    return notes


def _fit_warnings(records: Iterable[Record]) -> list[str]:
    """Return the warnings that are stored in these records, each one once."""
    warnings = dict.fromkeys(text for record in records for text in record["warnings"])
    return [f"From the fit: {text}" for text in warnings]
