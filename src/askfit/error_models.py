"""Error models say how large the errors of y are, and so give a fit its weights and likelihood.

    kind         class           standard deviation of a row
    "equal"      Noise           one unknown value
    "given"      GivenNoise      the sigma that the user gave
    "relative"   RelativeNoise   an unknown fraction of the curve
    "combined"   CombinedNoise   a constant part and a relative part, added in quadrature
    "poisson"    CountNoise      the square root of the curve
    "lognormal"  LognormalNoise  one unknown value, for the logarithm of y
    "binomial"   BinomialNoise   that of a proportion out of so many trials

The last five depend on the fitted curve, so they are fitted by iteratively reweighted least
squares. `askfit.fit.selection` chooses among the models. Errors in x add to any of the first five,
as `askfit.fit.orthogonal` describes.

Throughout, a weight multiplies a residual (and not its square), `rss` is the sum of squares of the
weighted residuals, and `variance` is their variance.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

ERROR_MODELS = ("equal", "relative", "combined", "poisson", "lognormal")  # A user can state these.
FROM_COLUMNS = ("given", "binomial")  # These follow from a column of sigmas or of trials.
CURVE_DEPENDENT = (*ERROR_MODELS[1:], "binomial")  # These take their weights from the curve.

ROUNDING = 1e-13  # A residual below this fraction of y is floating-point rounding error.
MULTIVARIATE_PRECISION = 1e-11  # Multivariate formulas often lose more digits, in a difference.
EXACT_MARGIN = 1e4  # A fit counts as exact if its RSS is within this factor of `perfect_rss`.

# Where the curve nearly vanishes, relative and Poisson errors use these fractions of y instead.
MIN_RELATIVE, MIN_COUNT = 0.25, 0.05
MAGNITUDE_NATS = 3.0  # It takes at most this much to state a reading's order of magnitude.
# For lognormal and binomial errors it is this fraction. Where there was no success, the expected
# number of them is at least MIN_SUCCESSES. The same holds for failures.
MIN_FRACTION, MIN_SUCCESSES = 1e-3, 1e-4
NEGLIGIBLE_COUNT = (
    0.1  # A probability is as good as 0 if all the trials would give fewer successes.
)
MAX_VANISHING = 0.25  # A curve that is zero in more of the rows than this is just a poor one.
MIN_SIZE_RATIO = 1e-100  # Below this fraction of the largest |y|, a weight would overflow.
CROSSOVER_GRID, CROSSOVER_ROWS = 41, 5000  # So many crossovers are tried, on at most so many rows.
MIN_ROUNDED_ROWS = 12  # Fewer rows cannot show that y was rounded: whole numbers may be exact.


class Scatter(NamedTuple):
    """The scatter gives the standard deviation of a new measurement, for prediction intervals.

    It is hypot(constant, sd * max(|curve|, least)**power). Where the user gave sigmas, it is also
    multiplied by `factors`, which are interpolated linearly between the `knots`. The fields' names
    are keys of a saved fit.
    """

    sd: float
    power: float = 0.0  # It is 0 for equal errors, 1/2 for counts and 1 for relative errors.
    least: float = 0.0  # This floor on |curve| keeps the scatter above zero.
    constant: float = 0.0  # the constant part of combined errors, in y's units
    along: int | None = None  # The knots are values of this input, or with None of the curve.
    knots: tuple[float, ...] = ()
    factors: tuple[float, ...] = ()
    # With "lognormal", sd is that of log(y). With "binomial", it multiplies sqrt(p*(1 - p)).
    family: str = "normal"

    def at(self, curve: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return the standard deviations for `curve`, (points,), at `X`, (points, variables)."""
        sd = np.hypot(self.constant, self.sd * np.fmax(np.abs(curve), self.least) ** self.power)
        if self.family == "binomial":
            p = curve.clip(self.least, 1 - self.least)
            sd = self.sd * np.sqrt(p * (1 - p))
        if not self.knots:
            return sd
        position = curve if self.along is None else X[:, self.along]
        return sd * np.interp(position, self.knots, self.factors)


@dataclass(frozen=True, eq=False)
class Noise:
    """The errors are Gaussian, and of one unknown size. Subclasses weight the rows otherwise."""

    y: np.ndarray  # (rows,) as measured
    step: float = field(default=0.0, kw_only=True)  # y was rounded to this, unless it is 0.
    precision: float = field(default=ROUNDING, kw_only=True)  # y's relative floating-point error
    # The user has stated the error model, so errors are independent and any sigmas are exact.
    is_stated: bool = field(default=False, kw_only=True)
    kind: ClassVar[str] = "equal"
    has_sigmas: ClassVar[bool] = False  # It is True where each weight is 1/sigma.

    @property
    def is_known(self) -> bool:
        """Return whether the errors' size is known beforehand, and need not be estimated."""
        return self.kind in (*FROM_COLUMNS, "poisson")

    @property
    def name(self) -> str:
        """Return the error model of y as a report names it."""
        return self.kind

    @property
    def n_estimated(self) -> int:
        """Return the number of the error model's parameters that are estimated from residuals."""
        return 2 if self.kind == "combined" else int(not self.is_known)

    @cached_property
    def weights(self) -> np.ndarray:
        """Return the factors, (rows,), that put residuals in units of y's spread or of a sigma."""
        return np.full(len(self.y), 1 / self.y_spread)

    @cached_property
    def y_spread(self) -> float:
        """Return the standard deviation of y, or its magnitude if y is constant."""
        magnitude = float(np.abs(self.y).max()) or 1.0
        spread = float((self.y / magnitude).std())
        return magnitude * (spread if spread > ROUNDING else 1)

    @cached_property
    def perfect_variance(self) -> float:
        """Return the variance that floating-point error leaves, even in an exact fit."""
        mean_square = float(np.mean((self.y * self.weights) ** 2))
        spread = float(100 * self.y_spread * self.weights.min())
        return self.precision**2 * (mean_square + spread**2)

    @cached_property
    def perfect_rss(self) -> float:
        """Return the RSS that floating-point error leaves. No fit need go below it."""
        return self.perfect_variance * len(self.y)

    @cached_property
    def rounding_variance(self) -> float:
        """Return the variance that rounding y to `step` leaves, even under the true formula."""
        return float(np.mean((self.step * self.weights) ** 2)) / 12

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Return the error model of some of the rows, with y counted in multiples of `y_unit`."""
        return replace(self, y=self.y[rows] / y_unit, step=self.step / y_unit)

    def variance(self, rss: float, n_constants: int) -> float:
        """Return the residual variance by which fits are ranked.

        It is never below what rounding or the sigmas account for, so a closer fit gains nothing.
        """
        dof = max(len(self.y) - n_constants, 1)
        rounding = self.rounding_variance if rss > self.perfect_rss else 0.0
        return max(rss / dof, self.perfect_variance, rounding, float(self.has_sigmas))

    def variance_for_intervals(self, rss: float, dof: int) -> float:
        """Return the residual variance behind standard errors, or NaN if it cannot be estimated.

        Known sigmas are scaled up to match the residuals unless they are stated, but never down.
        """
        if not self.has_sigmas:
            return rss / dof if dof > 0 else math.nan
        may_be_scaled = self.is_known and not self.is_stated and dof > 0
        return max(rss / dof, 1.0) if may_be_scaled else 1.0

    def nats(self, rss: float, variance: float) -> float:
        """Return the negative log-likelihood, up to a constant that all error models share."""
        if rss > self.perfect_rss:  # A formula gains nothing by following the rounding of y.
            rss = max(rss, self.rounding_variance * len(self.y))
        return (len(self.y) * math.log(variance) + rss / variance) / 2 - self._log_weights

    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return weighted residuals, (rows,), whose tails are Gaussian enough to test outliers."""
        return (self.y - curve) * self.weights

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return what the true likelihood adds to `nats`, which treats all errors as Gaussian."""
        return 0.0

    def scatter(self, variance: float) -> Scatter:
        """Return the scatter of a new measurement. Sigmas that differ count by their median."""
        return Scatter(math.sqrt(variance) / float(np.median(self.weights)))

    @cached_property
    def _log_weights(self) -> float:
        return float(np.log(self.weights).sum())


@dataclass(frozen=True, eq=False)
class GivenNoise(Noise):
    """The errors are Gaussian, with standard deviations that the user gave."""

    sigma: np.ndarray  # (rows,) in y's units
    kind: ClassVar[str] = "given"
    has_sigmas: ClassVar[bool] = True

    @cached_property
    def weights(self) -> np.ndarray:
        """Return 1/sigma, (rows,)."""
        return 1 / self.sigma

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Select and rescale the sigmas along with y."""
        return replace(super().of_rows(rows, y_unit), sigma=self.sigma[rows] / y_unit)


@dataclass(frozen=True, eq=False)
class RelativeNoise(GivenNoise):
    """The errors are Gaussian, with standard deviations that are a fixed fraction of the curve."""

    sizes: np.ndarray  # (rows,) the curve's absolute values, kept away from zero
    kind: ClassVar[str] = "relative"
    power: ClassVar[float] = 1.0  # The sigmas are proportional to this power of the sizes.

    @property
    def fraction(self) -> float:
        """Return sigma / size**power, which is the same in every row."""
        return float(self.sigma[0] / self.sizes[0] ** self.power)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Select and rescale the sizes along with y."""
        return replace(super().of_rows(rows, y_unit), sizes=self.sizes[rows] / y_unit)

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return the nats that state the magnitude of each reading that is far above the curve.

        Such a row is weighted by its own y, which gives that magnitude away. If this were free, a
        curve near zero would describe any y better than a fair approximation of it does.
        """
        floors = MIN_RELATIVE * np.abs(self.y)
        sizes = np.maximum(np.abs(curve), floors * math.exp(-MAGNITUDE_NATS))
        # Stated errors give the least weight to a row where the curve is zero, whatever its y.
        is_far_above = (sizes < floors) & ~(self.is_stated & (curve == 0))
        return float(np.log(floors[is_far_above] / sizes[is_far_above]).sum())

    def scatter(self, variance: float) -> Scatter:
        """Return a scatter that grows with the curve, and has a floor where that nears zero."""
        floor = float(MIN_RELATIVE * self.sizes.min())
        return Scatter(math.sqrt(variance) * self.fraction, power=self.power, least=floor)


@dataclass(frozen=True, eq=False)
class CombinedNoise(RelativeNoise):
    """The errors have a constant and a relative part. The sizes are hypot(crossover, curve)."""

    crossover: float  # The two parts are equal where the curve has this value.
    kind: ClassVar[str] = "combined"

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Rescale the crossover along with y."""
        return replace(super().of_rows(rows, y_unit), crossover=self.crossover / y_unit)

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return zero, since no row is weighted by its own y."""
        return 0.0

    def scatter(self, variance: float) -> Scatter:
        """Return a scatter that has both parts."""
        sd = math.sqrt(variance) * self.fraction
        return Scatter(sd, power=1.0, constant=sd * self.crossover)


class CountNoise(RelativeNoise):
    """The measurements are Poisson counts, whose variance equals the curve.

    Reweighting until the weights converge maximises the Poisson likelihood.
    """

    kind, power = "poisson", 0.5

    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return deviance residuals, (rows,): 3 counts where 0.3 are expected is not 5 sigmas."""
        y, mean = self.y, np.maximum(curve, MIN_COUNT)
        deviance = 2 * (y * np.log(y.clip(1e-300) / mean) - y + mean)
        return np.sign(y - mean) * np.sqrt(deviance.clip(0))

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return the Poisson negative log-likelihood less the Gaussian one, in nats."""
        # This is a count's normalising term, by Stirling's series, less that of the Gaussian.
        normalisation = np.log((self.y + 1 / 6) * self.weights**2)
        gaussian = ((self.y - curve) * self.weights) ** 2
        return float(np.sum(self.residuals(curve) ** 2 + normalisation - gaussian)) / 2


class LognormalNoise(RelativeNoise):
    """The logarithm of y has Gaussian errors of one size. The curve is then the median of y.

    `y` holds the working response of a generalised linear model, sizes*(1 + log(measured/sizes)).
    Its weighted residuals are those of log(y), linearised where the curve equals the sizes.
    """

    kind = "lognormal"

    @np.errstate(all="ignore")
    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return the weighted residuals of log(y), (rows,), without linearising them."""
        log_ratios = self.y / self.sizes - 1 - np.log(curve.clip(0) / self.sizes)
        return log_ratios / self.fraction

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return the lognormal negative log-likelihood less that of the working response."""
        exact = np.sum(self.residuals(curve) ** 2) + self.perfect_rss
        linearised = np.sum(((self.y - curve) * self.weights) ** 2) + self.perfect_rss
        return float(np.sum(self.y / self.sizes - 1) + len(self.y) * np.log(exact / linearised) / 2)

    def scatter(self, variance: float) -> Scatter:
        """Return a scatter that is a constant factor."""
        return Scatter(math.sqrt(variance) * self.fraction, power=1.0, family="lognormal")


@dataclass(frozen=True, eq=False)
class BinomialNoise(GivenNoise):
    """Each y is the proportion of successes in so many trials, and the curve is their probability.

    Reweighting maximises the binomial likelihood. Overdispersion scales the variances up by
    Pearson's chi-squared over its degrees of freedom, as in a quasi-binomial model.
    """

    trials: np.ndarray  # (rows,)
    kind: ClassVar[str] = "binomial"

    @classmethod
    def of(cls, y: np.ndarray, trials: np.ndarray, curve: np.ndarray | None, **fields: Any) -> Self:
        """Return the errors at the probabilities `curve`. With None, the data stand in for it."""
        p = (y * trials + 0.5) / (trials + 1) if curve is None else _probabilities(curve, y, trials)
        return cls(y, np.sqrt(p * (1 - p) / trials), trials, **fields)

    @property
    def is_binary(self) -> bool:
        """Return whether every row is a single trial, which cannot be overdispersed."""
        return bool((self.trials == 1).all())

    def for_intervals(self, curve: np.ndarray) -> Self:
        """Return errors under which no row at a probability of 0 or 1 counts as exact.

        No success in n trials only shows that the probability is below a few times 1/n. Its huge
        weight would otherwise shrink the band of any curve that touches 0 with a slope.
        """
        is_at_end = np.minimum(curve, 1 - curve) * self.trials.sum() < NEGLIGIBLE_COUNT
        return replace(
            self, sigma=np.where(is_at_end & (self.y % 1 == 0), 1 / (self.trials + 1), self.sigma)
        )

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """Select the trials along with y."""
        return replace(super().of_rows(rows, y_unit), trials=self.trials[rows])

    def variance_for_intervals(self, rss: float, dof: int) -> float:
        """Return the overdispersion factor, which is at least 1."""
        return 1.0 if self.is_binary else super().variance_for_intervals(rss, dof)

    def residuals(self, curve: np.ndarray) -> np.ndarray:
        """Return deviance residuals, (rows,)."""
        y, p = self.y, _probabilities(curve, self.y, self.trials)
        divergence = sum(a * np.log(a.clip(1e-300) / b) for a, b in [(y, p), (1 - y, 1 - p)])
        return np.sign(y - p) * np.sqrt(np.maximum(2 * self.trials * divergence, 0))

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """Return the binomial negative log-likelihood less the Gaussian one, in nats."""
        # This is the normalising term of a proportion, by Stirling's series.
        continuity = 1 / (6 * self.trials)
        variances = (self.y + continuity) * (1 - self.y + continuity) / self.trials
        gaussian = ((self.y - curve) * self.weights) ** 2
        normalisation = np.log(variances * self.weights**2)
        return float(np.sum(self.residuals(curve) ** 2 + normalisation - gaussian)) / 2

    def scatter(self, variance: float) -> Scatter:
        """Return the scatter of a proportion out of the median number of trials."""
        trials = float(np.median(self.trials))
        return Scatter(math.sqrt(variance / trials), least=0.25 / trials, family="binomial")


def _probabilities(curve: np.ndarray, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Return the curve kept just inside (0, 1), so that no row gets an infinite weight."""
    lowest, highest = np.maximum(MIN_FRACTION * np.array([y, 1 - y]), MIN_SUCCESSES / trials)
    return curve.clip(lowest, 1 - highest)


def noise_for(
    curve: np.ndarray, kind: str, current: Noise, dof: int = 0, kept: np.ndarray | None = None
) -> Noise:
    """Return the error model `kind` for the y of `current`, with the weights that `curve` implies.

    `curve` holds the fitted values, (rows,). Weights from the measured y would favour low readings.
    With `dof` above zero, the size of relative and combined errors is estimated from the residuals.
    Otherwise it is set too small to limit a fit. Only the rows in the mask `kept` decide the
    crossover of combined errors.
    """
    y, curve = current.y, np.where(np.isfinite(curve), curve, current.y)
    inherited: dict[str, Any] = {"precision": current.precision, "is_stated": current.is_stated}
    if kind == "poisson":
        sizes = np.maximum(curve, MIN_COUNT * y.clip(1))
        return CountNoise(y, np.sqrt(sizes), sizes, **inherited)
    if isinstance(current, BinomialNoise):
        return BinomialNoise.of(y, current.trials, curve, **inherited)
    inherited["step"] = current.step  # Counts are whole numbers without having been rounded.
    if kind == "equal":
        return Noise(y, **inherited)

    def sigmas(sizes: np.ndarray) -> np.ndarray:
        fraction = math.sqrt(np.sum(((y - curve) / sizes) ** 2) / dof) if dof > 0 else 0.0
        return max(fraction, ROUNDING) * sizes

    if kind == "lognormal":
        sizes = np.where(curve > 0, np.maximum(curve, MIN_FRACTION * y), y)
        log_ratios = np.log(y / sizes)
        sd = max(math.sqrt(log_ratios @ log_ratios / dof) if dof > 0 else 0.0, ROUNDING)
        return LognormalNoise(sizes * (1 + log_ratios), sd * sizes, sizes, **inherited)
    if kind == "combined":
        rows = slice(None) if kept is None else kept
        crossover = _likeliest_crossover(y[rows], curve[rows])
        sizes = np.hypot(crossover, curve)
        return CombinedNoise(y, sigmas(sizes), sizes, crossover, **inherited)
    sizes = np.maximum(np.abs(curve), MIN_RELATIVE * np.abs(y))
    # A reading of zero is taken to be as uncertain as the smallest of the others.
    smallest = np.abs(y[y != 0]).min(initial=np.abs(y).max() or 1.0)
    sizes = np.maximum(sizes, np.where(y == 0, smallest, 0))
    sizes = np.maximum(sizes, MIN_SIZE_RATIO * np.abs(y).max())
    # Where a formula must vanish, as many do at x = 0, any reading but zero is infinitely far off
    # in relative terms. Stated errors exclude no row, so such a row gets the least weight.
    if current.is_stated and np.mean(curve == 0) < MAX_VANISHING:
        sizes = np.where((curve == 0) & (y != 0), sizes.max(), sizes)
    return RelativeNoise(y, sigmas(sizes), sizes, **inherited)


@np.errstate(all="ignore")
def _likeliest_crossover(y: np.ndarray, curve: np.ndarray) -> float:
    """Return the crossover of combined errors that maximises the likelihood, by a grid search.

    The grid starts at half the third smallest |y|. A formula can pass exactly through one or two
    blank readings, and the likelihood would then give them unlimited weight.
    """
    magnitudes = np.sort(np.abs(y[y != 0])) if y.any() else np.ones(1)
    lowest = max(magnitudes[:3][-1] / 2, MIN_SIZE_RATIO * magnitudes[-1])
    if (y == curve).all():
        return float(np.median(magnitudes))
    rows = slice(None, None, len(y) // CROSSOVER_ROWS + 1)
    crossovers = np.geomspace(lowest, 2 * magnitudes[-1], CROSSOVER_GRID)
    sizes = np.hypot(crossovers[:, None], curve[rows])
    variances = np.mean(((y - curve)[rows] / sizes) ** 2, axis=1)
    return float(crossovers[np.argmin(np.log(variances) / 2 + np.log(sizes).mean(axis=1))])


@np.errstate(all="ignore")
def rounding_step(y: np.ndarray) -> float:
    """Return the step to which y seems to have been rounded, or 0 if there is none.

    If y keeps landing on a few evenly spaced levels, the step is their spacing. Otherwise it is
    the last decimal place that any y uses.
    """
    levels = np.unique(y)
    if len(y) < MIN_ROUNDED_ROWS or len(levels) < 2:
        return 0.0
    gap = float(np.diff(levels).min())
    steps = (levels - levels[0]) / gap
    levels_repeat = 4 <= len(levels) <= 2 / 3 * len(y) and steps[-1] < len(y)
    if levels_repeat and _are_whole(steps, tolerance=0.05):
        return gap
    if not 1e-300 < gap < 1e300:
        return 0.0
    # The step cannot exceed the smallest gap, so four decimal places are tried from there down.
    largest = min(math.floor(math.log10(gap * 1.001)), 0)
    places = (10.0**power for power in range(largest, largest - 4, -1))
    return next((place for place in places if _are_whole(levels / place, tolerance=1e-4)), 0.0)


def _are_whole(values: np.ndarray, tolerance: float) -> bool:
    """Return whether all values are near integers, and small enough for floats to show that."""
    return bool(np.abs(values).max() < 1e11 and np.abs(values - values.round()).max() < tolerance)
