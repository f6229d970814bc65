"""What is assumed of y's errors. Each kind of noise weighs the rows, and prices a misfit.

`rss` is always the sum of squares of the weighted residuals, and `variance` is their variance.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

ROUNDING = 1e-13  # a residual below this share of y is the arithmetic's own
ROUNDING_OF_SEVERAL = 1e-11  # formulas of several variables often lose digits in a difference
ERRORS = ("equal", "relative", "poisson")  # the kinds that a user can choose
# Where a curve nearly vanishes, a row's size is taken from these shares of its y instead.
LEAST_RELATIVE, LEAST_COUNT = 0.25, 0.05
WIDEST_SPAN = 1e-100  # of y's largest; smaller values weigh no more, or weights would overflow
FEWEST_ROUNDED = 12  # fewer rows cannot show the steps, and whole numbers may well be exact


class Scatter(NamedTuple):
    """A new measurement's standard deviation is sd * max(|curve|, least)**power."""

    sd: float
    power: float = 0.0
    least: float = 0.0

    def at(self, curve: np.ndarray) -> np.ndarray:
        """At each of these values of the curve."""
        return self.sd * np.fmax(np.abs(curve), self.least) ** self.power


@dataclass(frozen=True, eq=False)
class Noise:
    """Gaussian errors of one unknown size. The other kinds change how the rows are weighed."""

    y: np.ndarray  # (rows,) as measured
    step: float = field(default=0.0, kw_only=True)  # that y was rounded to, or 0
    precision: float = field(default=ROUNDING, kw_only=True)  # of the arithmetic that made y
    kind: ClassVar[str] = "equal"
    has_sigmas: ClassVar[bool] = False  # True where the weights say how large the errors are

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,). They make each residual a pure number: a share of y's spread, or of a sigma."""
        return np.full(len(self.y), 1 / self.y_spread)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """The same noise on some of the rows, with y counted in multiples of `y_unit`."""
        return replace(self, y=self.y[rows] / y_unit, step=self.step / y_unit)

    @cached_property
    def y_spread(self) -> float:
        """The standard deviation of y, or its size if it is constant."""
        size = float(np.abs(self.y).max()) or 1.0
        spread = float((self.y / size).std())
        return size * (spread if spread > ROUNDING else 1)

    @cached_property
    def perfect_variance(self) -> float:
        """What the rounding of the arithmetic leaves. A fit that reaches it is perfect."""
        level = float(np.mean((self.y * self.weights) ** 2))
        spread = float(100 * self.y_spread * self.weights.min())
        return self.precision**2 * (level + spread**2)

    @cached_property
    def perfect_rss(self) -> float:
        """The same, summed over the rows."""
        return self.perfect_variance * len(self.y)

    @cached_property
    def rounding_variance(self) -> float:
        """What the rounding of y leaves, even under the true formula."""
        return float(np.mean((self.step * self.weights) ** 2)) / 12

    def variance(self, rss: float, n_constants: int) -> float:
        """Of the weighted residuals. A fit earns nothing by lying closer than any sigmas say."""
        spare = max(len(self.y) - n_constants, 1)
        rounding = self.rounding_variance if rss > self.perfect_rss else 0.0
        return max(rss / spare, self.perfect_variance, rounding, float(self.has_sigmas))

    def nats(self, rss: float, variance: float) -> float:
        """Minus the log-likelihood, up to a constant that is the same for every kind of noise."""
        if rss > self.perfect_rss:  # following the steps that rounding left earns nothing
            rss = max(rss, self.rounding_variance * len(self.y))
        return (len(self.y) * math.log(variance) + rss / variance) / 2 - self._log_weights

    def misses(self, curve: np.ndarray) -> np.ndarray:
        """(rows,) weighted residuals, with tails that are near enough Gaussian to test rows by."""
        return (self.y - curve) * self.weights

    def likelihood_correction(self, curve: np.ndarray) -> float:
        """What the true likelihood adds to `nats`, which takes every error for Gaussian."""
        return 0.0

    def scatter(self, variance: float) -> Scatter:
        """Of a new measurement. With sigmas of the user's, it is taken to be a middling one."""
        return Scatter(math.sqrt(variance) / float(np.median(self.weights)))

    @property
    def is_known(self) -> bool:
        """Whether the errors' size is known, and not estimated from the residuals."""
        return self.kind in ("given", "poisson")

    @cached_property
    def _log_weights(self) -> float:
        return float(np.log(self.weights).sum())


@dataclass(frozen=True, eq=False)
class GivenNoise(Noise):
    """Gaussian errors whose sizes the user knows."""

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
    """Gaussian errors that are a fixed share of the curve."""

    sizes: np.ndarray  # (rows,) of the curve, kept from zero
    kind: ClassVar[str] = "relative"
    power: ClassVar[float] = 1.0  # of the sizes, to which the sigmas are proportional

    @property
    def share(self) -> float:
        """A sigma over that power of its size."""
        return float(self.sigma[0] / self.sizes[0] ** self.power)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        return replace(super().of_rows(rows, y_unit), sizes=self.sizes[rows] / y_unit)

    def scatter(self, variance: float) -> Scatter:
        least = float(LEAST_RELATIVE * self.sizes.min())
        return Scatter(math.sqrt(variance) * self.share, self.power, least)


class CountNoise(RelativeNoise):
    """The variance is the curve. Reweighing until that settles maximises Poisson's likelihood."""

    kind, power = "poisson", 0.5

    def misses(self, curve: np.ndarray) -> np.ndarray:
        """Deviance residuals: 3 counts where 0.3 are expected is rare, but not five sigmas."""
        y, mean = self.y, np.maximum(curve, LEAST_COUNT)
        deviance = 2 * (y * np.log(y.clip(1e-300) / mean) - y + mean)
        return np.sign(y - mean) * np.sqrt(deviance.clip(0))

    def likelihood_correction(self, curve: np.ndarray) -> float:
        # A count's own entropy, by Stirling's series, beside the Gaussian's at the same weight.
        own = np.log((self.y + 1 / 6) * self.weights**2)
        return (
            float(np.sum(self.misses(curve) ** 2 + own - ((self.y - curve) * self.weights) ** 2))
            / 2
        )


def noise_about(curve: np.ndarray, kind: str, measured: Noise, spare: int = 0) -> Noise:
    """One of ERRORS for the same y. By the measured y, low readings would weigh too much.

    Relative errors get their share from the residuals if `spare` says how many rows a fit left
    over. Otherwise it is too small to limit a fit.
    """
    y, curve = measured.y, np.where(np.isfinite(curve), curve, measured.y)
    step, precision = measured.step, measured.precision
    if kind == "equal":
        return Noise(y, step=step, precision=precision)
    if kind == "poisson":
        sizes = np.maximum(curve, LEAST_COUNT * y.clip(1))
        return CountNoise(y, np.sqrt(sizes), sizes, precision=precision)
    sizes = np.maximum(np.abs(curve), LEAST_RELATIVE * np.abs(y))
    # A zero is as uncertain as the smallest of the others.
    sizes = np.maximum(sizes, (y == 0) * np.abs(y[y != 0]).min(initial=np.abs(y).max() or 1.0))
    sizes = np.maximum(sizes, WIDEST_SPAN * np.abs(y).max())
    share = math.sqrt(np.sum(((y - curve) / sizes) ** 2) / spare) if spare > 0 else 0.0
    return RelativeNoise(y, max(share, ROUNDING) * sizes, sizes, step=step, precision=precision)


@np.errstate(all="ignore")
def rounding_step(y: np.ndarray) -> float:
    """The last decimal place that any y has, or the gap between levels on which y keeps landing."""
    levels = np.unique(y)
    if len(y) < FEWEST_ROUNDED or len(levels) < 2:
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
