"""Error-model selection, and the exclusion of outliers.

Each choice is a way to describe the data, and the shortest description wins. Choices are compared
by refitting what has been found. Only when one wins is the search run again under it.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.special import chdtr

from askfit.dataset import Dataset
from askfit.error_models import CURVE_DEPENDENT, ERRORS
from askfit.errors import InputError
from askfit.fit.outliers import LONE, MIN_DOF, ROBUST, OutlierRule, Residuals, spikes

SAMPLE_ROWS = 256  # The choices are made on this many rows, and then carried over to all.
MIN_ROWS, MIN_ROWS_FOR_COMBINED = 6, 10
MIN_SPAN = 3  # Error models can be told apart only if the largest |y| is this times the smallest.
WIDE_SPAN = 1000
LOST_FRACTION, FITTED_FRACTION = 0.4, 0.3  # These are residuals as fractions of their y.
MAX_ROUNDS, MAX_REWEIGHTINGS = 5, 3
# These are the error models' costs in nats. Counts have no scale to fit, which earns them some.
ERROR_MODEL_PRIOR_NATS = {
    "equal": 0.0,
    "given": 0.0,
    "relative": 1.0,
    "combined": 3.0,
    "poisson": -0.5,
}
ROW_NATS = 2.0  # Where another error model does nearly as well, the rows had better stay.
LONG_FORMULA = 7  # constants
CLEAN = 2e-3  # a residual, as a fraction of y's spread
LOW_COUNT = 1
MAX_RELATIVE_ERROR, MAX_RELATIVE_MISFIT = (
    1.0,
    0.6,
)  # These are root-mean-square fractions of the curve.
EXTRAPOLATED = 2  # A row that is left out lies far beyond the others if its leverage exceeds this.
COUNTS_TAIL = 0.005  # Counts' chi-squared lies in neither tail of this probability.
_UNIT_IN_NAME = re.compile(r"[(\[](.+)[)\]]\s*$|[ _/]([mcknuµ]?[mgslLVAW]|K|°?C|k?Pa|k?Hz|N|J)$")
_UNIT_OF_COUNTS = re.compile(r"co?u?nt|^n$|^no\b|num|#|cfu|cell|event|photon|case", re.IGNORECASE)

Found = TypeVar("Found")


class Fitter(Protocol[Found]):
    """A search, or a parametric fit. `Found` is the type of what it finds."""

    def search(self, data: Dataset, share: float, earlier: Found | None) -> Found:
        """Search with this fraction of the usual effort."""

    def refit(self, earlier: Found, data: Dataset) -> Found | None:
        """Refit to other rows or weights from the current constants. None means no finite fit."""

    def extend(self, earlier: Found, data: Dataset) -> Found:
        """Carry what was found on a sample over to all the rows."""

    def nats(self, found: Found) -> float:
        """Return the description length of the best formula, with y in the user's units."""

    def at(self, found: Found, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return that formula's values, (rows,), and its Jacobian, (rows, constants)."""


class Selection(NamedTuple, Generic[Found]):
    """What was found under one error model, and without one set of rows."""

    found: Found
    errors: str  # the error model
    data: Dataset  # every row, with that model's weights
    kept: np.ndarray  # (rows,) False for an outlier that is excluded
    curve: np.ndarray  # (rows,)
    residuals: Residuals
    nats: float  # It includes the cost of the choice itself.

    @property
    def choice(self) -> tuple[str, bytes]:
        """A key that is the same for the same error model and rows."""
        return self.errors, self.kept.tobytes()


@dataclass(frozen=True)
class ErrorModelSelector(Generic[Found]):
    """Chooses the error model, unless `errors` names one, and the outliers to exclude.

    With no `strictness`, every row is kept. `is_parametric` says that the formula cannot change, so
    that residuals which are its own fault must not be taken for errors of another kind.
    """

    fitter: Fitter[Found]
    errors: str | None = None
    strictness: OutlierRule | None = LONE
    is_parametric: bool = False

    @np.errstate(all="ignore")
    def __call__(self, data: Dataset, first: Found | None = None) -> Selection[Found]:
        """Search, or start from the `first` fit, and change one choice at a time while it pays."""
        check_errors(data, self.errors)
        errors = self.errors or data.noise.kind
        sample = with_initial_weights(data.thinned(SAMPLE_ROWS), errors)
        found = self.fitter.extend(first, sample) if first else self.fitter.search(sample, 1, None)
        now = self.score(found, sample, np.ones(len(sample), bool))
        if errors in CURVE_DEPENDENT:  # So far the measured y has stood in for the curve.
            now = self._search_again(now._replace(data=sample.with_errors(errors, now.curve)), 0.5)
        tried = {now.choice}
        for _ in range(MAX_ROUNDS):
            changes = [*self.other_errors(now), *self._other_rows(now)]
            untried = [c for c in changes if c.choice not in tried and not _only_approximates(c)]
            if not (better := [change for change in untried if change.nats < now.nats]):
                break
            best = min(better, key=lambda change: change.nats + ROW_NATS * (~change.kept).sum())
            tried.add(best.choice)
            share = 0.5 if np.array_equal(best.kept, now.kept) else 0.75
            now = min(now, self._search_again(best, share), key=lambda selection: selection.nats)
        now = self._in_every_decade(now)
        return self._on_all_rows(now, data) if len(data) > len(sample) else now

    def score(self, found: Found, data: Dataset, kept: np.ndarray) -> Selection[Found]:
        """Work out the description length of `found`, which was fitted to the `kept` rows."""
        curve, jacobian = self.fitter.at(found, data.X)
        errors, distances = data.noise.kind, np.abs(data.y - curve)[~kept]
        # An excluded row costs its number, and its value to within its distance from the curve.
        distances = np.nan_to_num(distances, nan=1e300).clip(1e-300, 1e300)
        nats = self.fitter.nats(found) + float(np.log(len(data) * 2.5 * distances).sum())
        nats += ERROR_MODEL_PRIOR_NATS[errors] + data[kept].noise.likelihood_correction(curve[kept])
        if errors in CURVE_DEPENDENT and not self.errors and not _spans(curve[kept]):
            nats = math.inf  # Under a level curve these are equal errors, and only look better.
        residuals = Residuals.of(data, kept, curve, jacobian)
        return Selection(found, errors, data, kept, curve, residuals, nats)

    def other_errors(self, now: Selection[Found]) -> Iterator[Selection[Found]]:
        """Refit these rows, and all the rows, under each other error model that they could have."""
        row_sets = np.unique([now.kept, np.ones_like(now.kept)], axis=0)
        are_counts = now.errors == "poisson"
        # An outlier under one error model may be quite usual under another.
        for errors, kept in product(self._possible_errors(now), row_sets):
            if errors == "relative" and are_counts and now.data.y.min() < LOW_COUNT:
                continue  # A density would earn too much from counts that are exactly 0 or 1.
            if errors != "combined":
                data = with_initial_weights(now.data, errors)
            elif not are_counts and _favours_combined(now, kept, 0 if self.is_parametric else 2):
                data = now.data.with_errors(errors, now.curve)
            else:
                continue
            other = self._refit(now, data, kept)
            other = other and self._reweighted(other)
            if not other or (errors == "poisson" and not _scatters_as_counts(other)):
                continue
            are_counts |= errors == "poisson"  # Combined errors could then only imitate these.
            if errors == "equal" or not (self.is_parametric and _is_misfit(other)):
                yield other

    def _in_every_decade(self, now: Selection[Found]) -> Selection[Found]:
        """Turn to relative errors if only they fit the small values of a y that spans decades.

        The likelihood may not ask for that, since it is content to fit the large values closely.
        """
        if "relative" not in self._possible_errors(now) or not spans_decades(now.data.y[now.kept]):
            return now
        if _largest_relative_residual(now) < LOST_FRACTION:
            return now
        other = self._refit(now, with_initial_weights(now.data, "relative"), now.kept)
        other = other and self._search_again(self._reweighted(other), 0.5)
        return other if other and _largest_relative_residual(other) < FITTED_FRACTION else now

    def _possible_errors(self, now: Selection[Found]) -> list[str]:
        data, y = now.data, now.data.y[now.kept]
        if self.errors or now.errors == "given" or len(y) < MIN_ROWS:
            return []
        # A product of several variables spans decades with either sign. Exact or not, its
        # smallest values then tell as much as its largest.
        is_product = data.variables > 1 and _spans(y)
        if _is_exact(now) and not (is_product and _spans(y[y != 0], WIDE_SPAN)):
            return []
        is_possible = {
            "equal": True,
            "poisson": _spans(y) and could_be_counts(data[now.kept]),
            "relative": is_product or ((y.min() >= 0 or y.max() <= 0) and _spans(y)),
            "combined": _spans(y) and len(y) >= MIN_ROWS_FOR_COMBINED,
        }
        return [errors for errors, can_be in is_possible.items() if can_be and errors != now.errors]

    def _other_rows(self, now: Selection[Found]) -> Iterator[Selection[Found]]:
        """Leave out each set of suspects, and take back those that the rest then account for."""
        if not self.strictness or len(now.data) < 2 * MIN_DOF:
            return
        most = self.strictness.max_excluded(len(now.data))
        suspects = [~now.kept, *now.residuals.suspects(most)]
        suspects += [now.residuals.farthest(most)] if self.strictness is ROBUST else []
        suspects += spikes(now.data.y, most) if now.data.variables == 1 else []
        for excluded in np.unique(np.array(suspects) | ~now.kept, axis=0):
            other = self._without(now, excluded)
            while other:
                outliers = other.residuals.outliers(self.strictness)
                if outliers.sum() >= (~other.kept).sum():
                    break
                other = self._without(other, outliers) if (outliers == now.kept).any() else None
            is_new = other and (other.kept != now.kept).any() and (~other.kept).sum() <= most
            if other and is_new and not self._may_blame_formula(other.residuals):
                yield other

    def _may_blame_formula(self, residuals: Residuals) -> bool:
        """Return whether the rows that are left out may just show where a fixed formula fails."""
        if not self.is_parametric or self.strictness is not LONE:
            return False
        if (residuals.leverage[~residuals.kept] > EXTRAPOLATED).any():
            return True
        return residuals.data.variables > 1 and residuals.are_systematic()

    def _without(self, now: Selection[Found], excluded: np.ndarray) -> Selection[Found] | None:
        if (excluded != now.kept).all():
            return now
        other = self._refit(now, now.data, ~excluded)
        return other and self._reweighted(other)

    def _refit(
        self, now: Selection[Found], data: Dataset, kept: np.ndarray
    ) -> Selection[Found] | None:
        rows = data[kept]
        found = self.fitter.refit(now.found, rows) if rows.distinct > 1 else None
        return None if found is None else self.score(found, data, kept)

    def _search_again(self, now: Selection[Found], share: float) -> Selection[Found]:
        found = self.fitter.search(now.data[now.kept], share, now.found)
        return self._reweighted(self.score(found, now.data, now.kept))

    def _reweighted(self, now: Selection[Found]) -> Selection[Found]:
        """Refit until weights that depend on the curve are those of the curve that was found."""
        for _ in range(MAX_REWEIGHTINGS if now.errors in CURVE_DEPENDENT else 0):
            data = now.data.with_errors(now.errors, now.curve, kept=now.kept)
            if np.allclose(data.noise.weights, now.data.noise.weights, rtol=0.05, atol=0):
                break
            now = self._refit(now, data, now.kept) or now
        return now

    def _on_all_rows(self, now: Selection[Found], data: Dataset) -> Selection[Found]:
        """So many rows fix the curve without any one of them, so no row needs a refit."""
        found, fitted_to = now.found, None
        for _ in range(2):
            data = data.with_errors(now.errors, self.fitter.at(found, data.X)[0], kept=fitted_to)
            kept = ~self.far_rows(found, data) if self.strictness else np.ones(len(data), bool)
            if fitted_to is None or (kept != fitted_to).any():
                found, fitted_to = self.fitter.extend(found, data[kept]), kept
        return self.score(found, data, kept)

    def far_rows(self, found: Found, data: Dataset) -> np.ndarray:
        """Return (rows,) the outliers from this curve. Too many count as none."""
        strictness, (curve, jacobian) = self.strictness or LONE, self.fitter.at(found, data.X)
        every = Residuals.of(data, np.ones(len(data), bool), curve, jacobian)
        is_short = len(data) <= SAMPLE_ROWS  # In a longer table, a few rows hardly move the curve.
        far = every.far(ROBUST.max_excluded(len(data)))
        far = every.alone(1) if is_short and not far.any() else far
        if not far.any() or every.dof - far.sum() < MIN_DOF:
            return np.zeros(len(data), bool)
        if is_short:
            curve, jacobian = self.fitter.at(self.fitter.extend(found, data[~far]), data.X)
        rest = Residuals.of(data, ~far, curve, jacobian)
        if self.is_parametric and data.variables > 1 and rest.are_systematic():
            return np.zeros(len(data), bool)
        outliers = rest.outliers(strictness, unless_systematic=self.is_parametric)
        return outliers & (outliers.sum() <= strictness.max_excluded(len(data)))


def check_errors(data: Dataset, errors: str | None) -> None:
    """Refuse an error model that these data cannot have."""
    if errors is not None and errors not in ERRORS:
        raise InputError(
            f"The errors are {', '.join(ERRORS[:-1])} or {ERRORS[-1]}, not {errors!r}."
        )
    if errors and data.noise.kind == "given":
        raise InputError("Give either sigmas or a kind of errors, not both.")
    if errors == "poisson" and len(data) and data.y.min() < 0:
        at = f"{data.line_word} {data.lines[data.y.argmin()]}"
        raise InputError(f"Poisson errors are for counts, but {at} has a y below zero.")


def with_initial_weights(data: Dataset, errors: str) -> Dataset:
    """Return the rows under this error model, with the measured y in place of a curve."""
    return data.with_errors(errors, data.y.clip(1) if errors == "poisson" else data.y)


def could_be_counts(data: Dataset) -> bool:
    """Return whether y holds whole numbers from zero up, and has no unit such as millimetres."""
    in_name = _UNIT_IN_NAME.search(data.y_column.name)
    unit = data.y_column.unit or (in_name[1] or in_name[2] if in_name else "")
    is_whole = data.y.min() >= 0 and not (data.y % 1).any()
    return bool(is_whole and (not unit or _UNIT_OF_COUNTS.search(unit)))


def spans_decades(y: np.ndarray) -> bool:
    """Return whether y has one sign, and so many small values that equal errors would lose them."""
    sizes = np.abs(y)
    has_one_sign = y.min() > 0 or y.max() < 0
    return bool(has_one_sign and WIDE_SPAN * np.quantile(sizes, 0.15) < sizes.max())


def _is_misfit(selection: Selection[Found]) -> bool:
    """Return whether residuals that grow with y are a wrong formula's, and not errors."""
    y, curve = selection.data.y[selection.kept], selection.curve[selection.kept]
    sizes = np.maximum(np.abs(curve), np.abs(y) / 4).clip(1e-300)
    fraction = math.sqrt(np.sum(((y - curve) / sizes) ** 2) / max(selection.residuals.dof, 1))
    if selection.residuals.are_systematic():
        return not (spans_decades(y) and fraction < MAX_RELATIVE_MISFIT)
    return selection.errors == "relative" and fraction > MAX_RELATIVE_ERROR


def _largest_relative_residual(selection: Selection[Found]) -> float:
    return float(np.abs(selection.curve / selection.data.y - 1)[selection.kept].max())


def _spans(y: np.ndarray, factor: float = MIN_SPAN) -> bool:
    return bool(np.abs(y).max() > factor * np.abs(y).min())


def _is_exact(selection: Selection[Found]) -> bool:
    noise = selection.data[selection.kept].noise
    residuals = (noise.y - selection.curve[selection.kept]) * noise.weights
    return bool(residuals @ residuals <= 1e4 * noise.perfect_rss)


def _only_approximates(selection: Selection[Found]) -> bool:
    """What a long formula leaves of clean data is its own shortfall, and says nothing of errors."""
    kept = selection.data[selection.kept]
    if selection.kept.all() and (kept.variables > 1 or spans_decades(kept.y)):
        return False  # There the weights still decide which approximation is best.
    is_long = len(kept) - selection.residuals.dof > LONG_FORMULA
    usual_residual = np.median(np.abs(kept.y - selection.curve[selection.kept]))
    is_clean = usual_residual < CLEAN * np.median(np.abs(kept.y - np.median(kept.y)))
    return bool(is_long and is_clean and not kept.noise.step and not _is_exact(selection))


def _favours_combined(now: Selection[Found], kept: np.ndarray, margin: float) -> bool:
    """Return whether combined errors suit the present residuals well enough to be worth a refit."""
    rows, curve = now.data[kept], now.curve[kept]

    def nats(weights: np.ndarray) -> float:
        rss = np.sum(((rows.y - curve) * weights) ** 2)
        return float(len(rows) * np.log(rss) / 2 - np.log(weights).sum())

    return nats(rows.with_errors("combined", curve).noise.weights) + margin < nats(
        rows.noise.weights
    )


def _scatters_as_counts(selection: Selection[Found]) -> bool:
    # Where hardly a count is expected, chi-squared is far from its usual distribution.
    rows = selection.kept & ((selection.curve > LOW_COUNT) | (selection.data.y > 3 * LOW_COUNT))
    residuals = ((selection.data.y - selection.curve) * selection.data.noise.weights)[rows]
    if (dof := rows.sum() - (selection.kept.sum() - selection.residuals.dof)) < 1:
        return True
    # Over many rows, a few percent would be significant, but no reason for doubt.
    chance = chdtr(min(dof, 100), residuals @ residuals / dof * min(dof, 100))
    return bool(COUNTS_TAIL < chance < 1 - COUNTS_TAIL)
