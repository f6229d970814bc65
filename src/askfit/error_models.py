"""Error models: what is assumed of the size of y's errors, and the likelihood that follows.

`rss` is always the sum of squares of the weighted residuals, and `variance` is their variance.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

ROUNDING = 1e-13  # A residual below this fraction of y is the arithmetic's own.
ROUNDING_OF_SEVERAL = 1e-11  # Multivariate formulas often lose digits in a difference.
ERRORS = ("equal", "relative", "combined", "poisson")  # A user can choose these error models.
CURVE_DEPENDENT = ERRORS[1:]  # These take their weights from the fitted curve.
# Where a curve nearly vanishes, a row's size is taken from these fractions of its y instead.
MIN_RELATIVE, MIN_COUNT = 0.25, 0.05
WIDEST_SPAN = 1e-100  # Below this fraction of the largest y, weights would overflow.
MIN_ROUNDED_ROWS = 12  # Fewer rows cannot show the steps, and whole numbers may well be exact.
CROSSOVERS_TRIED = 41


class Scatter(NamedTuple):
    """The standard deviation of a new measurement.

    It is hypot(constant, sd * max(|curve|, least)**power). Where the user gave sigmas, it is also
    multiplied by `factors`, which are interpolated between the `knots`.
    """

    sd: float
    power: float = 0.0
    least: float = 0.0
    constant: float = 0.0
    along: int | None = None  # The knots are values of this input, or with None of the curve.
    knots: tuple[float, ...] = ()
    factors: tuple[float, ...] = ()

    def at(self, curve: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return it where the curve has these values, (points,), at X: (points, variables)."""
        sd = np.hypot(self.constant, self.sd * np.fmax(np.abs(curve), self.least) ** self.power)
        if not self.knots:
            return sd
        position = curve if self.along is None else X[:, self.along]
        return sd * np.interp(position, self.knots, self.factors)


@dataclass(frozen=True, eq=False)
class Noise:
    """Gaussian errors of one unknown size. The subclasses change how the rows are weighted."""

    y: np.ndarray  # (rows,) as measured
    step: float = field(default=0.0, kw_only=True)  # y was rounded to this, unless it is 0.
    precision: float = field(default=ROUNDING, kw_only=True)  # of the arithmetic that made y
    # The user has stated the error model, so errors are independent and any sigmas are exact.
    is_stated: bool = field(default=False, kw_only=True)
    kind: ClassVar[str] = "equal"
    has_sigmas: ClassVar[bool] = False  # It is True where the weights say how large the errors are.

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,) factors that make each residual a fraction of y's spread, or of a sigma."""
        return np.full(len(self.y), 1 / self.y_spread)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Return the same errors on some of the rows, with y counted in multiples of `y_unit`."""
        return replace(self, y=self.y[rows] / y_unit, step=self.step / y_unit)

    @cached_property
    def y_spread(self) -> float:
        """The standard deviation of y, or its size if it is constant."""
        size = float(np.abs(self.y).max()) or 1.0
        spread = float((self.y / size).std())
        return size * (spread if spread > ROUNDING else 1)

    @cached_property
    def perfect_variance(self) -> float:
        """The variance that floating-point rounding leaves. A fit that reaches it is exact."""
        level = float(np.mean((self.y * self.weights) ** 2))
        spread = float(100 * self.y_spread * self.weights.min())
        return self.precision**2 * (level + spread**2)

    @cached_property
    def perfect_rss(self) -> float:
        """The same, summed over the rows."""
        return self.perfect_variance * len(self.y)

    @cached_property
    def rounding_variance(self) -> float:
        """The variance that the rounding of y leaves, even under the true formula."""
        return float(np.mean((self.step * self.weights) ** 2)) / 12

    def variance(self, rss: float, n_constants: int) -> float:
        """Return the variance by which fits are ranked. Lying within the sigmas earns nothing."""
        dof = max(len(self.y) - n_constants, 1)
        rounding = self.rounding_variance if rss > self.perfect_rss else 0.0
        return max(rss / dof, self.perfect_variance, rounding, float(self.has_sigmas))

    def variance_for_intervals(self, rss: float, dof: int) -> float:
        """Return the variance behind standard errors. It is NaN if no row is left to tell it."""
        if not self.has_sigmas:
            return rss / dof if dof > 0 else math.nan
        may_be_scaled = self.is_known and not self.is_stated and dof > 0
        return max(rss / dof, 1.0) if may_be_scaled else 1.0

    def nats(self, rss: float, variance: float) -> float:
        """Return minus the log-likelihood, up to a constant that all error models share."""
        if rss > self.perfect_rss:  # Following the steps that rounding left earns nothing.
            rss = max(rss, self.rounding_variance * len(self.y))
        return (len(self.y) * math.log(variance) + rss / variance) / 2 - self._log_weights

    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return (rows,) weighted residuals, whose tails are near enough Gaussian to test rows."""
        return (self.y - curve) * self.weights

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return what the true likelihood adds to `nats`, which takes every error for Gaussian."""
        return 0.0

    def scatter(self, variance: float) -> Scatter:
        """Return the scatter of a new measurement. Of a user's sigmas, it takes the median."""
        return Scatter(math.sqrt(variance) / float(np.median(self.weights)))

    @property
    def is_known(self) -> bool:
        """Whether the errors' size is known beforehand, and not estimated from the residuals."""
        return self.kind in ("given", "poisson")

    @property
    def n_estimated(self) -> int:
        """The number of the error model's own parameters that the residuals decide."""
        return 2 if self.kind == "combined" else int(not self.is_known)

    @cached_property
    def _log_weights(self) -> float:
        return float(np.log(self.weights).sum())


@dataclass(frozen=True, eq=False)
class GivenNoise(Noise):
    """Gaussian errors whose sizes the user gave."""

    sigma: np.ndarray  # (rows,) standard deviations, in y's units
    kind: ClassVar[str] = "given"
    has_sigmas: ClassVar[bool] = True

    @cached_property
    def weights(self) -> np.ndarray:
        return 1 / self.sigma

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        return replace(super().of_rows(rows, y_unit), sigma=self.sigma[rows] / y_unit)


@dataclass(frozen=True, eq=False)
class RelativeNoise(GivenNoise):
    """Gaussian errors that are a fixed fraction of the curve."""

    sizes: np.ndarray  # (rows,) the curve's absolute values, kept away from zero
    kind: ClassVar[str] = "relative"
    power: ClassVar[float] = 1.0  # The sigmas are proportional to this power of the sizes.

    @property
    def fraction(self) -> float:
        """The ratio of a sigma to that power of its size."""
        return float(self.sigma[0] / self.sizes[0] ** self.power)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        return replace(super().of_rows(rows, y_unit), sizes=self.sizes[rows] / y_unit)

    def scatter(self, variance: float) -> Scatter:
        least = float(MIN_RELATIVE * self.sizes.min())
        return Scatter(math.sqrt(variance) * self.fraction, self.power, least)


@dataclass(frozen=True, eq=False)
class CombinedNoise(RelativeNoise):
    """The sum of a constant and a proportional error. The sizes are hypot(crossover, curve)."""

    crossover: float  # The two parts are equal where the curve has this value.
    kind: ClassVar[str] = "combined"

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        return replace(super().of_rows(rows, y_unit), crossover=self.crossover / y_unit)

    def scatter(self, variance: float) -> Scatter:
        sd = math.sqrt(variance) * self.fraction
        return Scatter(sd, 1.0, constant=sd * self.crossover)


class CountNoise(RelativeNoise):
    """The variance is the curve. Reweighting until that settles maximises Poisson's likelihood."""

    kind, power = "poisson", 0.5

    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return deviance residuals: 3 counts where 0.3 are expected is not five sigmas."""
        y, mean = self.y, np.maximum(curve, MIN_COUNT)
        deviance = 2 * (y * np.log(y.clip(1e-300) / mean) - y + mean)
        return np.sign(y - mean) * np.sqrt(deviance.clip(0))

    def likelihood_correction(self, curve: np.ndarray) -> float:
        # This is a count's own entropy, by Stirling's series, less the Gaussian's at its weight.
        entropy = np.log((self.y + 1 / 6) * self.weights**2)
        gaussian = ((self.y - curve) * self.weights) ** 2
        return float(np.sum(self.residuals(curve) ** 2 + entropy - gaussian)) / 2


def noise_about(
    curve: np.ndarray, kind: str, measured: Noise, dof: int = 0, kept: np.ndarray | None = None
) -> Noise:
    """Return the error model `kind` for the same y, with the weights that `curve` implies.

    Weights from the measured y would favour low readings. Relative and combined errors get their
    size from the residuals if `dof` is given. Otherwise it is too small to limit a fit. Only the
    `kept` rows decide the crossover of combined errors.
    """
    y, curve = measured.y, np.where(np.isfinite(curve), curve, measured.y)
    common: dict[str, Any] = {"precision": measured.precision, "is_stated": measured.is_stated}
    if kind == "poisson":
        sizes = np.maximum(curve, MIN_COUNT * y.clip(1))
        return CountNoise(y, np.sqrt(sizes), sizes, **common)
    common["step"] = measured.step
    if kind == "equal":
        return Noise(y, **common)

    def sigmas(sizes: np.ndarray) -> np.ndarray:
        fraction = math.sqrt(np.sum(((y - curve) / sizes) ** 2) / dof) if dof > 0 else 0.0
        return max(fraction, ROUNDING) * sizes

    if kind == "combined":
        rows = slice(None) if kept is None else kept
        sizes = np.hypot(crossover := likeliest_crossover(y[rows], curve[rows]), curve)
        return CombinedNoise(y, sigmas(sizes), sizes, crossover, **common)
    sizes = np.maximum(np.abs(curve), MIN_RELATIVE * np.abs(y))
    # A zero is as uncertain as the smallest of the others.
    sizes = np.maximum(sizes, (y == 0) * np.abs(y[y != 0]).min(initial=np.abs(y).max() or 1.0))
    sizes = np.maximum(sizes, WIDEST_SPAN * np.abs(y).max())
    return RelativeNoise(y, sigmas(sizes), sizes, **common)


@np.errstate(all="ignore")
def likeliest_crossover(y: np.ndarray, curve: np.ndarray) -> float:
    """Return the crossover of combined errors that maximises the likelihood of the residuals.

    It stays near the third smallest |y| or above. A formula can pass through one or two blank
    readings exactly, and the likelihood would then give them unlimited weight.
    """
    levels = np.sort(np.abs(y[y != 0])) if y.any() else np.ones(1)
    lowest = max(levels[:3][-1] / 2, WIDEST_SPAN * levels[-1])
    if (y == curve).all():
        return float(np.median(levels))
    rows = slice(None, None, len(y) // 5000 + 1)
    crossovers = np.geomspace(lowest, 2 * levels[-1], CROSSOVERS_TRIED)
    sizes = np.hypot(crossovers[:, None], curve[rows])
    variances = np.mean(((y - curve)[rows] / sizes) ** 2, axis=1)
    return float(crossovers[np.argmin(np.log(variances) / 2 + np.log(sizes).mean(axis=1))])


@np.errstate(all="ignore")
def rounding_step(y: np.ndarray) -> float:
    """The last decimal place that any y has, or the gap between levels on which y keeps landing."""
    levels = np.unique(y)
    if len(y) < MIN_ROUNDED_ROWS or len(levels) < 2:
        return 0.0
    gap = float(np.diff(levels).min())
    steps = (levels - levels[0]) / gap
    if 4 <= len(levels) <= 2 / 3 * len(y) and steps[-1] < len(y) and _are_whole(steps, 0.05):
        return gap
    if not 1e-300 < gap < 1e300:
        return 0.0
    largest = min(math.floor(math.log10(gap * 1.001)), 0)
    places = (10.0**power for power in range(largest, largest - 4, -1))
    return next((place for place in places if _are_whole(levels / place, 1e-4)), 0.0)


def _are_whole(values: np.ndarray, tolerance: float) -> bool:
    return bool(np.abs(values).max() < 1e11 and np.abs(values - values.round()).max() < tolerance)
