"""This module selects the error model and the outliers to exclude, by minimum description length.

An error model and a set of excluded rows are part of a description of the data, just as the formula
is. `ErrorModelSelector` starts from equal errors on all the rows, and greedily makes whichever
change shortens the description. Changes are compared by refitting the current formulas, which is
cheap. Only when one wins is the search run again under it.

The selector drives a `Fitter`, so the same code serves both searches and parametric fits.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.special import chdtr

from askfit.dataset import Dataset
from askfit.error_models import (
    CURVE_DEPENDENT,
    ERROR_MODELS,
    EXACT_MARGIN,
    FROM_COLUMNS,
    MIN_RELATIVE,
    BinomialNoise,
)
from askfit.errors import InputError
from askfit.fit.outliers import MIN_DOF, ROBUST, SINGLE_OUTLIER, OutlierRule, Residuals, spikes

SAMPLE_ROWS = 256  # The choices are made on this many rows, and then carried over to all.
MAX_CHANGES, MAX_REWEIGHTINGS = 5, 3
# A repeated search gets these fractions of the effort, after a change of weights or of rows.
NEW_WEIGHTS_EFFORT, NEW_ROWS_EFFORT = 0.5, 0.75

# These are the error models' costs in nats. Counts get a credit, since they have no scale to fit.
ERROR_MODEL_PRIOR_NATS = {
    "equal": 0.0,
    "given": 0.0,
    "binomial": 0.0,
    "relative": 1.0,
    "combined": 3.0,
    "lognormal": 2.0,
    "poisson": -0.5,
}
# This cost of each excluded row favours another error model that does nearly as well without.
EXCLUSION_NATS = 2.0

# Fewer rows keep the error model that they have.
MIN_ROWS, MIN_ROWS_FOR_COMBINED, MIN_ROWS_FOR_LOGNORMAL = 6, 10, 15
MIN_SPAN = 3  # Error models can be told apart only if the largest |y| is this times the smallest.
WIDE_SPAN = 1000  # With this ratio, y spans decades.
# Such a y gets relative errors if the selected fit is off by the first fraction of some y, and a
# fit with relative errors is within the second fraction of every y.
POOR_RELATIVE_RESIDUAL, GOOD_RELATIVE_RESIDUAL = 0.4, 0.3
# Larger root-mean-square residuals, as fractions of the curve, mean that the formula is wrong.
# The second limit is for residuals that are systematic.
MAX_RELATIVE_ERROR, MAX_RELATIVE_MISFIT = 1.0, 0.6
# Lognormal errors differ from relative ones only if the logarithm of y scatters by at least this.
MIN_LOG_SCATTER = 0.3
# A formula with more than LONG_FORMULA constants only approximates noise-free data if its
# residuals are under this fraction of y's spread.
LONG_FORMULA, NOISE_FREE_RESIDUAL = 7, 2e-3
EXTRAPOLATION_LEVERAGE = 2  # With more, a row that is left out lies far beyond the others.
LOW_COUNT = 1  # Counts up to this are too far from Gaussian for the usual tests.
COUNTS_TAIL = 0.005  # The chi-squared of counts must lie in neither tail of this probability.

# The first pattern finds a unit in a column's name, as in "length (mm)" or "d_mm". The second
# matches the units that counts can have.
_UNIT_IN_NAME = re.compile(r"[(\[](.+)[)\]]\s*$|[ _/]([mcknuµ]?[mgslLVAW]|K|°?C|k?Pa|k?Hz|N|J)$")
_UNIT_OF_COUNTS = re.compile(r"co?u?nt|^n$|^no\b|num|#|cfu|cell|event|photon|case", re.IGNORECASE)

Fit = TypeVar("Fit")  # A fitter returns this: a ranking of candidates, or one fitted formula.


class Fitter(Protocol[Fit]):
    """A fitter fits formulas to weighted rows. It is a search, or a parametric fit."""

    def search(self, data: Dataset, effort_fraction: float, earlier: Fit | None, /) -> Fit:
        """Search with this fraction of the usual effort, building on any `earlier` fit."""

    def refit(self, earlier: Fit, data: Dataset, /) -> Fit | None:
        """Refit to other rows or weights from the current constants. None means no finite fit."""

    def extend(self, earlier: Fit, data: Dataset, /) -> Fit:
        """Carry a fit over to other rows of its table, as from a sample to all of them."""

    def nats(self, fit: Fit, /) -> float:
        """Return the description length of the best formula, with y in the user's units."""

    def at(self, fit: Fit, X: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]:
        """Return the best formula's values, (rows,), and its Jacobian, (rows, constants)."""


class Selection(NamedTuple, Generic[Fit]):
    """A selection is an error model and a set of kept rows, with the fit that they give."""

    found: Fit  # what the fitter returned for the kept rows
    errors: str  # the error model's kind
    data: Dataset  # all the rows, with that model's weights
    kept: np.ndarray  # (rows,) False for an outlier that is excluded
    curve: np.ndarray  # (rows,) the best formula's values
    residuals: Residuals
    nats: float  # The description length includes the error model and the excluded rows.

    @property
    def key(self) -> tuple[str, bytes]:
        """Return a hashable value that identifies the error model and the kept rows."""
        return self.errors, self.kept.tobytes()


@dataclass(frozen=True)
class ErrorModelSelector(Generic[Fit]):
    """The selector chooses an error model and the outliers when it is called with a dataset."""

    fitter: Fitter[Fit]
    errors: str | None = None  # If an error model is named here, only the outliers are chosen.
    outlier_rule: OutlierRule | None = SINGLE_OUTLIER  # With None, every row is kept.
    # The formula cannot change, so its lack of fit must not be mistaken for another kind of error.
    is_parametric: bool = False

    @np.errstate(all="ignore")
    def __call__(self, data: Dataset, first: Fit | None = None) -> Selection[Fit]:
        """Return the selection with the shortest description that greedy changes can reach.

        It starts from the `first` fit if there is one, and otherwise from a full search.
        """
        check_errors(data, self.errors)
        errors = self.errors or data.noise.kind
        sample = with_initial_weights(data.thinned(SAMPLE_ROWS), errors)
        fit = self.fitter.extend(first, sample) if first else self.fitter.search(sample, 1, None)
        current = self.score(fit, sample, np.ones(len(sample), bool))
        if errors in CURVE_DEPENDENT:  # So far the measured y has stood in for the curve.
            current = current._replace(data=sample.with_errors(errors, current.curve))
            current = self._search_again(current, NEW_WEIGHTS_EFFORT)
        tried = {current.key}
        for _ in range(MAX_CHANGES):
            changes = [*self.other_errors(current), *self._other_exclusions(current)]
            untried = [c for c in changes if c.key not in tried and not _only_approximates(c)]
            if not (better := [change for change in untried if change.nats < current.nats]):
                break
            best = min(better, key=lambda c: c.nats + EXCLUSION_NATS * (~c.kept).sum())
            tried.add(best.key)
            effort = NEW_ROWS_EFFORT if (best.kept != current.kept).any() else NEW_WEIGHTS_EFFORT
            current = min(current, self._search_again(best, effort), key=lambda c: c.nats)
        current = self._fit_every_decade(current)
        return self._extend_to_all_rows(current, data) if len(data) > len(sample) else current

    def score(self, fit: Fit, data: Dataset, kept: np.ndarray) -> Selection[Fit]:
        """Return `fit`, which was fitted to the `kept` rows, with its total description length."""
        curve, jacobian = self.fitter.at(fit, data.X)
        errors, distances = data.noise.kind, np.abs(data.y - curve)[~kept]
        # An excluded row costs its row number, and its value within a range of 2.5 times its
        # distance from the curve.
        distances = np.nan_to_num(distances, nan=1e300).clip(1e-300, 1e300)
        nats = self.fitter.nats(fit) + float(np.log(len(data) * 2.5 * distances).sum())
        nats += ERROR_MODEL_PRIOR_NATS[errors] + data[kept].noise.likelihood_correction(curve[kept])
        is_chosen = not self.errors and errors not in FROM_COLUMNS
        if errors in CURVE_DEPENDENT and is_chosen and not _spans(curve[kept]):
            nats = math.inf  # Under a flat curve these are equal errors, and only look better.
        residuals = Residuals.of(data, kept, curve, jacobian)
        return Selection(fit, errors, data, kept, curve, residuals, nats)

    def other_errors(self, current: Selection[Fit]) -> Iterator[Selection[Fit]]:
        """Yield a refit under each other error model that the data could have.

        Each is tried on the kept rows and on all the rows, since an outlier under one error model
        may be ordinary under another.
        """
        row_sets = np.unique([current.kept, np.ones_like(current.kept)], axis=0)
        are_counts = current.errors == "poisson"
        margin = 0 if self.is_parametric else 2  # Combined errors must promise this many nats.
        for errors, kept in product(self._possible_errors(current), row_sets):
            if errors == "relative" and are_counts and current.data.y.min() < LOW_COUNT:
                continue  # A continuous density would gain too much from counts of exactly 0 or 1.
            if errors != "combined":
                data = with_initial_weights(current.data, errors)
            elif not are_counts and _favours_combined(current, kept, margin):
                data = current.data.with_errors(errors, current.curve)
            else:
                continue
            other = self._refit(current, data, kept)
            other = other and self._reweighted(other)
            if not other or (errors == "poisson" and not _scatters_as_counts(other)):
                continue
            if errors == "lognormal" and (are_counts or not _scatters_by_factors(other)):
                continue
            are_counts |= errors == "poisson"  # Combined errors could then only imitate these.
            if errors == "equal" or not (self.is_parametric and _hides_lack_of_fit(other)):
                yield other

    def far_rows(self, fit: Fit, data: Dataset) -> np.ndarray:
        """Return a mask, (rows,), of the outliers from this fit, found in a single pass.

        If there are more than the rule allows, the mask is empty.
        """
        rule, (curve, jacobian) = self.outlier_rule or SINGLE_OUTLIER, self.fitter.at(fit, data.X)
        residuals = Residuals.of(data, np.ones(len(data), bool), curve, jacobian)
        is_short = len(data) <= SAMPLE_ROWS  # In a longer table, a few rows hardly move the curve.
        suspects = residuals.distant(ROBUST.max_excluded(len(data)))
        if is_short and not suspects.any():
            suspects = residuals.influential(1)
        if not suspects.any() or residuals.dof - suspects.sum() < MIN_DOF:
            return np.zeros(len(data), bool)
        if is_short:
            curve, jacobian = self.fitter.at(self.fitter.extend(fit, data[~suspects]), data.X)
        residuals = Residuals.of(data, ~suspects, curve, jacobian)
        if self.is_parametric and data.variables > 1 and residuals.are_systematic():
            return np.zeros(len(data), bool)
        outliers = residuals.outliers(rule, unless_systematic=self.is_parametric)
        return outliers & (outliers.sum() <= rule.max_excluded(len(data)))

    def _possible_errors(self, current: Selection[Fit]) -> list[str]:
        """Return the other error models that the kept values of y do not rule out."""
        data, y = current.data, current.data.y[current.kept]
        if self.errors or current.errors in (*FROM_COLUMNS, "lognormal") or len(y) < MIN_ROWS:
            return []
        # The likelihood counts rows as independent, and the covariance of repeated measures holds
        # under any weights. So those keep equal errors, unless these would ignore the small values.
        if data.subjects is not None and not _spans_decades(y):
            return []
        # A product of several variables spans decades with either sign. Even if it is fitted
        # exactly, its smallest values are then as informative as its largest.
        is_product = data.variables > 1 and _spans(y)
        if _is_exact(current) and not (is_product and _spans(y[y != 0], WIDE_SPAN)):
            return []
        is_possible = {
            "equal": True,
            "poisson": _spans(y) and could_be_counts(data[current.kept]),
            "relative": is_product or ((y.min() >= 0 or y.max() <= 0) and _spans(y)),
            "combined": _spans(y) and len(y) >= MIN_ROWS_FOR_COMBINED,
            "lognormal": data.x_sigma is None and _may_be_lognormal(current),
        }
        return [kind for kind in is_possible if is_possible[kind] and kind != current.errors]

    def _other_exclusions(self, current: Selection[Fit]) -> Iterator[Selection[Fit]]:
        """Yield a refit without each set of suspects, less those that prove not to be outliers."""
        rule, data = self.outlier_rule, current.data
        if not rule or len(data) < 2 * MIN_DOF:
            return
        limit = rule.max_excluded(len(data))
        suspects = [~current.kept, *current.residuals.suspects(limit)]
        if rule is ROBUST:
            suspects.append(current.residuals.farthest(limit))
        if data.variables == 1:
            suspects += [spikes(data.y, limit), spikes(data.y, 1)]
        for excluded in np.unique(np.array(suspects) | ~current.kept, axis=0):
            other = self._excluding(current, excluded)
            while other:  # Rows that pass the test are put back, until all the others fail it.
                outliers = other.residuals.outliers(rule)
                if outliers.sum() >= (~other.kept).sum():
                    break
                is_unchanged = np.array_equal(~outliers, current.kept)
                other = None if is_unchanged else self._excluding(other, outliers)
            is_new = other and (other.kept != current.kept).any() and (~other.kept).sum() <= limit
            if other and is_new and not self._may_be_lack_of_fit(other.residuals):
                yield other

    def _may_be_lack_of_fit(self, residuals: Residuals) -> bool:
        """Return whether the rows that are left out may just show where a fixed formula fails."""
        if not self.is_parametric or self.outlier_rule is not SINGLE_OUTLIER:
            return False
        if (residuals.leverage[~residuals.kept] > EXTRAPOLATION_LEVERAGE).any():
            return True
        return residuals.data.variables > 1 and residuals.are_systematic()

    def _fit_every_decade(self, current: Selection[Fit]) -> Selection[Fit]:
        """Switch to relative errors if only they fit the small values of a y that spans decades.

        The likelihood may not favour that, since fitting the large values closely can satisfy it.
        """
        y = current.data.y[current.kept]
        if "relative" not in self._possible_errors(current) or not _spans_decades(y):
            return current
        if _max_relative_residual(current) < POOR_RELATIVE_RESIDUAL:
            return current
        other = self._refit(current, with_initial_weights(current.data, "relative"), current.kept)
        other = other and self._search_again(self._reweighted(other), NEW_WEIGHTS_EFFORT)
        if other and _max_relative_residual(other) < GOOD_RELATIVE_RESIDUAL:
            return other
        return current

    def _extend_to_all_rows(self, current: Selection[Fit], data: Dataset) -> Selection[Fit]:
        """Carry the selection from the sample over to the whole table, and test every row.

        So many rows determine the curve without any one of them, so no suspect needs a refit.
        """
        fit, fitted_rows = current.found, None
        for _ in range(2):
            curve = self.fitter.at(fit, data.X)[0]
            data = data.with_errors(current.errors, curve, kept=fitted_rows)
            kept = ~self.far_rows(fit, data) if self.outlier_rule else np.ones(len(data), bool)
            if fitted_rows is None or (kept != fitted_rows).any():
                fit, fitted_rows = self.fitter.extend(fit, data[kept]), kept
        return self.score(fit, data, kept)

    def _excluding(self, current: Selection[Fit], excluded: np.ndarray) -> Selection[Fit] | None:
        """Refit and reweight without exactly these rows, or return None if that fails."""
        if np.array_equal(~excluded, current.kept):
            return current
        other = self._refit(current, current.data, ~excluded)
        return other and self._reweighted(other)

    def _refit(
        self, current: Selection[Fit], data: Dataset, kept: np.ndarray
    ) -> Selection[Fit] | None:
        """Refit the current formulas to the `kept` rows of `data`, or return None if that fails."""
        rows = data[kept]
        fit = self.fitter.refit(current.found, rows) if rows.distinct > 1 else None
        return None if fit is None else self.score(fit, data, kept)

    def _search_again(self, current: Selection[Fit], effort_fraction: float) -> Selection[Fit]:
        """Repeat the search under this selection's weights and rows."""
        fit = self.fitter.search(current.data[current.kept], effort_fraction, current.found)
        return self._reweighted(self.score(fit, current.data, current.kept))

    def _reweighted(self, current: Selection[Fit]) -> Selection[Fit]:
        """Iterate weights that depend on the curve, until they change by less than 5%."""
        for _ in range(MAX_REWEIGHTINGS if current.errors in CURVE_DEPENDENT else 0):
            data = current.data.with_errors(current.errors, current.curve, kept=current.kept)
            if np.allclose(data.noise.weights, current.data.noise.weights, rtol=0.05, atol=0):
                break
            current = self._refit(current, data, current.kept) or current
        return current


def check_errors(data: Dataset, errors: str | None) -> None:
    """Raise InputError if `errors` is not an error model that these data can have."""
    if errors is not None and errors not in ERROR_MODELS:
        choices = f"{', '.join(ERROR_MODELS[:-1])} or {ERROR_MODELS[-1]}"
        raise InputError(f"The error model should be {choices}, not {errors!r}.")
    if errors and data.noise.kind == "given":
        raise InputError("Give either sigmas or an error model, not both.")
    if errors and data.noise.kind == "binomial":
        raise InputError("Trials give binomial errors, so there is no error model to choose.")
    if data.x_sigma is not None and (errors == "lognormal" or data.noise.kind == "binomial"):
        raise InputError("Errors in x cannot be combined with lognormal or binomial errors.")
    if errors in ("poisson", "lognormal") and len(data):
        row = f"{data.line_word} {data.lines[data.y.argmin()]}"
        if errors == "poisson" and data.y.min() < 0:
            raise InputError(f"Poisson errors are for counts, but {row} has a y below zero.")
        if errors == "lognormal" and data.y.min() <= 0:
            raise InputError(
                f"Lognormal errors need every y above zero, but {row} has {data.y.min():g}. Leave "
                'such rows out with --where "y > 0", or use combined errors.'
            )


def with_initial_weights(data: Dataset, errors: str) -> Dataset:
    """Return the rows under this error model, with the measured y standing in for the curve."""
    if isinstance(noise := data.noise, BinomialNoise):
        return replace(data, noise=noise.of(noise.y, noise.trials, None, is_stated=noise.is_stated))
    y = data.measured.y
    return data.with_errors(errors, y.clip(1) if errors == "poisson" else y)


def could_be_counts(data: Dataset) -> bool:
    """Return whether y holds whole numbers from zero up, and has no unit such as millimetres."""
    in_name = _UNIT_IN_NAME.search(data.y_column.name)
    unit = data.y_column.unit or (in_name[1] or in_name[2] if in_name else "")
    is_whole = data.y.min() >= 0 and not (data.y % 1).any()
    return bool(is_whole and (not unit or _UNIT_OF_COUNTS.search(unit)))


def _spans(y: np.ndarray, factor: float = MIN_SPAN) -> bool:
    """Return whether the largest |y| is more than `factor` times the smallest."""
    return bool(np.abs(y).max() > factor * np.abs(y).min())


def _spans_decades(y: np.ndarray) -> bool:
    """Return whether y has one sign, and 15% of it is too small for equal errors to fit."""
    sizes = np.abs(y)
    has_one_sign = y.min() > 0 or y.max() < 0
    return bool(has_one_sign and WIDE_SPAN * np.quantile(sizes, 0.15) < sizes.max())


def _is_exact(selection: Selection[Fit]) -> bool:
    """Return whether the kept rows are fitted to within floating-point error."""
    noise = selection.data[selection.kept].noise
    residuals = (noise.y - selection.curve[selection.kept]) * noise.weights
    return bool(residuals @ residuals <= EXACT_MARGIN * noise.perfect_rss)


def _max_relative_residual(selection: Selection[Fit]) -> float:
    """Return the largest residual of a kept row, as a fraction of its y."""
    return float(np.abs(selection.curve / selection.data.y - 1)[selection.kept].max())


def _hides_lack_of_fit(selection: Selection[Fit]) -> bool:
    """Return whether residuals that grow with y come from a wrong formula, and not from noise."""
    y, curve = selection.data.measured.y[selection.kept], selection.curve[selection.kept]
    sizes = np.maximum(np.abs(curve), MIN_RELATIVE * np.abs(y)).clip(1e-300)
    fraction = math.sqrt(np.sum(((y - curve) / sizes) ** 2) / max(selection.residuals.dof, 1))
    if selection.residuals.are_systematic():
        return not (_spans_decades(y) and fraction < MAX_RELATIVE_MISFIT)
    return selection.errors == "relative" and fraction > MAX_RELATIVE_ERROR


def _only_approximates(selection: Selection[Fit]) -> bool:
    """Return whether a long formula approximates noise-free data.

    Its residuals are then its own approximation error, and say nothing of the measurement errors.
    """
    rows = selection.data[selection.kept]
    if selection.kept.all() and (rows.variables > 1 or _spans_decades(rows.y)):
        return False  # There the weights still decide which approximation is best.
    is_long = len(rows) - selection.residuals.dof > LONG_FORMULA
    median_residual = np.median(np.abs(rows.y - selection.curve[selection.kept]))
    is_close = median_residual < NOISE_FREE_RESIDUAL * np.median(np.abs(rows.y - np.median(rows.y)))
    return bool(is_long and is_close and not rows.noise.step and not _is_exact(selection))


def _favours_combined(current: Selection[Fit], kept: np.ndarray, margin: float) -> bool:
    """Return whether combined errors gain `margin` nats on the current residuals, with no refit."""
    rows, curve = current.data[kept], current.curve[kept]

    def nats(weights: np.ndarray) -> float:
        rss = np.sum(((rows.y - curve) * weights) ** 2)
        return float(len(rows) * np.log(rss) / 2 - np.log(weights).sum())

    combined = rows.with_errors("combined", curve)
    return nats(combined.noise.weights) + margin < nats(rows.noise.weights)


def _log_scatter(selection: Selection[Fit]) -> float:
    """Return the root mean square of log(y/curve). It is infinite if the curve is not positive."""
    ratios = (selection.data.measured.y / selection.curve.clip(0))[selection.kept]
    return math.sqrt(np.mean(np.log(ratios) ** 2))


def _may_be_lognormal(selection: Selection[Fit]) -> bool:
    """Return whether y is positive, already has errors that vary, and is far off the curve."""
    y, varies = selection.data.y, selection.errors != "equal"
    if y.min() <= 0 or selection.errors == "poisson" or not (varies or _spans(y, WIDE_SPAN)):
        return False
    return len(y) >= MIN_ROWS_FOR_LOGNORMAL and _log_scatter(selection) > MIN_LOG_SCATTER


def _scatters_by_factors(selection: Selection[Fit]) -> bool:
    """Return whether the residuals of log(y) are large, and are noise and not a lack of fit."""
    is_large = MIN_LOG_SCATTER < _log_scatter(selection) < math.inf
    return is_large and not selection.residuals.are_systematic()


def _scatters_as_counts(selection: Selection[Fit]) -> bool:
    """Return whether the residuals pass Pearson's chi-squared test for Poisson dispersion."""
    # Where hardly a count is expected, chi-squared is far from its usual distribution.
    rows = selection.kept & ((selection.curve > LOW_COUNT) | (selection.data.y > 3 * LOW_COUNT))
    residuals = ((selection.data.y - selection.curve) * selection.data.noise.weights)[rows]
    n_constants = selection.kept.sum() - selection.residuals.dof
    if (dof := rows.sum() - n_constants) < 1:
        return True
    # Over many rows, a few percent of overdispersion would be significant but harmless, so the
    # test has at most 100 degrees of freedom.
    probability = chdtr(min(dof, 100), residuals @ residuals / dof * min(dof, 100))
    return bool(COUNTS_TAIL < probability < 1 - COUNTS_TAIL)
