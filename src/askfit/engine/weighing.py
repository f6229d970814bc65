"""Choosing how to weigh the rows: the kind of noise, and which rows to set aside.

Each choice is a way to describe the data, and the shortest description wins. Choices are compared
by refitting what has been found. Only when one wins is the search run again under it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.noise import ERRORS
from askfit.engine.wild import FEWEST_SPARE, LONE, ROBUST, Residuals, Strictness, spikes
from askfit.errors import InputError

SAMPLE_ROWS = 256  # the choices are made on so many, and then carried over to all
FEWEST_ROWS, LEAST_SPAN = 6, 3  # of y's largest over its smallest, for errors to be told apart
WIDE_SPAN = 1000
MOST_ROUNDS, MOST_REWEIGHINGS = 5, 3
# Each kind's handicap in nats. Counts have no scale to fit, and must be whole numbers.
ERRORS_NATS = {"equal": 0.0, "given": 0.0, "relative": 1.0, "poisson": -1.5}
ROW_NATS = 2.0  # where another kind of noise does nearly as well, the rows had better stay
LONG_FORMULA, CLEAN = 7, 2e-3  # constants; and a miss as a share of y's spread
COUNTS_SCATTER = 2.5  # the most standard deviations by which their chi-squared may be too high

Found = TypeVar("Found")


class Fitter(Protocol[Found]):
    """The search, or the fit of the user's own formula. `Found` is whatever it finds."""

    def search(self, data: Dataset, share: float, earlier: Found | None) -> Found:
        """With this share of its effort."""

    def refit(self, earlier: Found, data: Dataset) -> Found | None:
        """Quickly, on other rows or weights."""

    def extend(self, earlier: Found, data: Dataset) -> Found:
        """From a sample to all the rows."""

    def nats(self, found: Found) -> float:
        """The description length of the best that it found, with y in the user's units."""

    def at(self, found: Found, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That formula's values: (rows,), and its slopes by its constants: (rows, constants)."""


class Weighed(NamedTuple, Generic[Found]):
    """What was found under one choice."""

    found: Found
    errors: str  # the kind of noise
    data: Dataset  # every row, under that noise
    kept: np.ndarray  # (rows,) False for one that is set aside
    curve: np.ndarray  # (rows,)
    residuals: Residuals
    nats: float  # with the cost of the choice itself

    @property
    def choice(self) -> tuple[str, bytes]:
        """The same for the same noise and rows."""
        return self.errors, self.kept.tobytes()


@dataclass(frozen=True)
class Weigher(Generic[Found]):
    """`errors` is the user's choice, or None to weigh all. With no `strictness`, no row goes."""

    fitter: Fitter[Found]
    errors: str | None = None
    strictness: Strictness | None = LONE

    @np.errstate(all="ignore")
    def __call__(self, data: Dataset) -> Weighed[Found]:
        """Search, and then change one choice at a time for as long as that pays."""
        check_errors(data, self.errors)
        sample, errors = data.thinned(SAMPLE_ROWS), self.errors or data.noise.kind
        sample = sample.with_errors(errors, sample.y.clip(1) if errors == "poisson" else sample.y)
        now = self.weighed(self.fitter.search(sample, 1, None), sample, np.ones(len(sample), bool))
        if errors in ("relative", "poisson"):  # so far the measured y stood in for the curve
            now = self._search_again(now._replace(data=sample.with_errors(errors, now.curve)), 0.5)
        tried = {now.choice}
        for _ in range(MOST_ROUNDS):
            changes = [*self.other_errors(now), *self._other_rows(now)]
            untried = [c for c in changes if c.choice not in tried and not _only_approximates(c)]
            if not (better := [change for change in untried if change.nats < now.nats]):
                break
            best = min(better, key=lambda change: change.nats + ROW_NATS * (~change.kept).sum())
            tried.add(best.choice)
            share = 0.5 if np.array_equal(best.kept, now.kept) else 0.75
            now = min(now, self._search_again(best, share), key=_nats)
        return self._on_all_rows(now, data) if len(data) > len(sample) else now

    def weighed(self, found: Found, data: Dataset, kept: np.ndarray) -> Weighed[Found]:
        """`found` was fitted to the `kept` rows of `data`."""
        curve, slopes = self.fitter.at(found, data.X)
        errors, misses = data.noise.kind, np.nan_to_num(np.abs(data.y - curve)[~kept], nan=1e300)
        # A row that is set aside is sent as it is: which one, and its value to within its miss.
        aside = np.log(len(data) * 2.5 * misses.clip(1e-300, 1e300)).sum()
        nats = self.fitter.nats(found) + ERRORS_NATS[errors] + float(aside)
        nats += data[kept].noise.likelihood_correction(curve[kept])
        if errors in ("relative", "poisson") and not self.errors and not _spans(curve[kept]):
            nats = math.inf  # under a level curve they are equal errors, and only look better
        return Weighed(
            found, errors, data, kept, curve, Residuals.of(data, kept, curve, slopes), nats
        )

    def other_errors(self, now: Weighed[Found]) -> Iterator[Weighed[Found]]:
        """These rows, and all the rows, under each other kind of noise that they could have."""
        data, y = now.data, now.data.y[now.kept]
        if self.errors or now.errors == "given" or len(y) < FEWEST_ROWS:
            return
        # A product of several variables spans decades with either sign. Exact or not, its
        # smallest values then tell as much as its largest.
        is_product = data.variables > 1 and _spans(y)
        if _is_exact(now) and not (is_product and _spans(y[y != 0], WIDE_SPAN)):
            return
        kinds = ["equal"]
        if is_product or ((y.min() >= 0 or y.max() <= 0) and _spans(y)):
            kinds += ["relative"] + ["poisson"] * bool(y.min() >= 0 and not (y % 1).any())
        # A row that is wild under one kind of noise may be quite usual under another.
        for errors, kept in product(kinds, np.unique([now.kept, now.kept | True], axis=0)):
            if errors == now.errors:
                continue
            first = data.y.clip(1) if errors == "poisson" else data.y
            other = self._refit(now, data.with_errors(errors, first), kept)
            other = other and self._following(other)
            if other and (errors != "poisson" or _scatters_as_counts(other)):
                yield other

    def _other_rows(self, now: Weighed[Found]) -> Iterator[Weighed[Found]]:
        """Leave out each group of suspects, and take back those that the rest then account for."""
        if not self.strictness or len(now.data) < 2 * FEWEST_SPARE:
            return
        most = self.strictness.most(len(now.data))
        groups = [~now.kept, *now.residuals.suspects(most)]
        groups += [now.residuals.farthest(most)] if self.strictness is ROBUST else []
        groups += spikes(now.data.y, most) if now.data.variables == 1 else []
        for aside in np.unique(np.array(groups) | ~now.kept, axis=0):
            other = self._without(now, aside)
            while other and (wild := self._wild(other)).sum() < (~other.kept).sum():
                other = self._without(other, wild) if (wild == now.kept).any() else None
            if other and (other.kept != now.kept).any() and (~other.kept).sum() <= most:
                yield other

    def _wild(self, weighed: Weighed[Found]) -> np.ndarray:
        return weighed.residuals.wild(self.strictness or LONE)

    def _without(self, now: Weighed[Found], aside: np.ndarray) -> Weighed[Found] | None:
        if (aside != now.kept).all():
            return now
        other = self._refit(now, now.data, ~aside)
        return other and self._following(other)

    def _refit(self, now: Weighed[Found], data: Dataset, kept: np.ndarray) -> Weighed[Found] | None:
        rows = data[kept]
        found = self.fitter.refit(now.found, rows) if rows.distinct > 1 else None
        return None if found is None else self.weighed(found, data, kept)

    def _search_again(self, now: Weighed[Found], share: float) -> Weighed[Found]:
        found = self.fitter.search(now.data[now.kept], share, now.found)
        return self._following(self.weighed(found, now.data, now.kept))

    def _following(self, now: Weighed[Found]) -> Weighed[Found]:
        """Errors that grow with the curve must be those of the curve that was found under them."""
        for _ in range(MOST_REWEIGHINGS if now.errors in ("relative", "poisson") else 0):
            data = now.data.with_errors(now.errors, now.curve)
            if np.allclose(data.noise.weights, now.data.noise.weights, rtol=0.05, atol=0):
                break
            now = self._refit(now, data, now.kept) or now
        return now

    def _on_all_rows(self, now: Weighed[Found], data: Dataset) -> Weighed[Found]:
        """So many rows fix the curve without any one of them, and so need no refits to judge it."""
        found, fitted_to = now.found, None
        for _ in range(2):
            data = data.with_errors(now.errors, self.fitter.at(found, data.X)[0])
            kept = ~self.far_rows(found, data) if self.strictness else np.ones(len(data), bool)
            if fitted_to is None or (kept != fitted_to).any():
                found, fitted_to = self.fitter.extend(found, data[kept]), kept
        return self.weighed(found, data, kept)

    def far_rows(self, found: Found, data: Dataset) -> np.ndarray:
        """The wild rows as seen from this curve, with no refit. None, if there are too many."""
        strictness, (curve, slopes) = self.strictness or LONE, self.fitter.at(found, data.X)
        every = Residuals.of(data, np.ones(len(data), bool), curve, slopes)
        far = every.far(ROBUST.most(len(data)))
        rest = Residuals.of(data, ~far, curve, slopes) if far.any() else every
        wild = rest.wild(strictness)
        return wild & (wild.sum() <= strictness.most(len(data)))


def check_errors(data: Dataset, errors: str | None) -> None:
    """Refuses a kind of noise that these data cannot have."""
    if errors is not None and errors not in ERRORS:
        raise InputError(
            f"The errors are {', '.join(ERRORS[:-1])} or {ERRORS[-1]}, not {errors!r}."
        )
    if errors and data.noise.kind == "given":
        raise InputError("Give either sigmas or a kind of errors, not both.")
    if errors == "poisson" and len(data) and data.y.min() < 0:
        at = f"{data.line_word} {data.lines[data.y.argmin()]}"
        raise InputError(f"Poisson errors are for counts, but {at} has a y below zero.")


def _spans(y: np.ndarray, factor: float = LEAST_SPAN) -> bool:
    return bool(np.abs(y).max() > factor * np.abs(y).min())


def _nats(weighed: Weighed[Found]) -> float:
    return weighed.nats


def _is_exact(weighed: Weighed[Found]) -> bool:
    noise = weighed.data[weighed.kept].noise
    misses = (noise.y - weighed.curve[weighed.kept]) * noise.weights
    return bool(misses @ misses <= 1e4 * noise.perfect_rss)


def _only_approximates(weighed: Weighed[Found]) -> bool:
    """What a long formula leaves of clean data is its own shortfall, and says nothing of noise."""
    kept = weighed.data[weighed.kept]
    if kept.variables > 1 and weighed.kept.all():  # there, the weights still choose the best
        return False
    is_long = len(kept) - weighed.residuals.spare > LONG_FORMULA
    usual_miss = np.median(np.abs(kept.y - weighed.curve[weighed.kept]))
    is_clean = usual_miss < CLEAN * np.median(np.abs(kept.y - np.median(kept.y)))
    return bool(is_long and is_clean and not kept.noise.step and not _is_exact(weighed))


def _scatters_as_counts(weighed: Weighed[Found]) -> bool:
    rows, curve = weighed.data[weighed.kept], weighed.curve[weighed.kept]
    misses = (rows.y - curve) * rows.noise.weights
    # A row's expected square is 1, but less where the curve is too near zero to be its variance.
    spare = max(weighed.residuals.spare * float(np.mean(curve.clip(0) * rows.noise.weights**2)), 1)
    # Over many rows, a few percent would be significant, and no reason to doubt them.
    allowed = COUNTS_SCATTER * math.sqrt(2 / min(spare, 100))
    return math.log(misses @ misses / spare + 1e-300) < allowed
