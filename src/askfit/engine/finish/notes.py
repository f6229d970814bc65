"""What a user should know before trusting a fit."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.poles import find_poles
from askfit.engine.model import Model
from askfit.engine.noise import RelativeNoise
from askfit.engine.result import FitResult, Note

FEW_SPARE = 3  # rows beyond the number of constants
POOR_R2, GOOD_R2 = 0.5, 0.99
PATTERN_SCORE = 2.6  # standard errors by which neighbouring residuals are alike
MISFIT_SCORE = 3.5  # standard normal scores of chi-squared
FEWEST_FOR_OUTLIERS, OUTLIER_RATIO = 10, 8


def notes_on(result: FitResult, searched: bool) -> list[Note]:
    """`searched` is false for a formula of the user's own."""
    return [Note(code, text) for code, text in _notes(result, searched)]


def _notes(result: FitResult, searched: bool) -> Iterator[tuple[str, str]]:
    chosen, data, x = result.chosen, result.data, result.data.x_columns[0].in_formula
    spare = len(data) - sum(not constant.tidied for constant in chosen.constants)
    if data.distinct == 1:
        yield (
            "same_x",
            f"Every row has the same {x}, so nothing can be said of how y depends on it.",
        )
    elif np.ptp(data.y) == 0:
        yield "same_y", "Every row has the same y."
    else:
        yield from _misfits(chosen, spare, searched)
        if _weighted_rss(chosen) and (row := _lone_outlier(data)) is not None:
            at = f"{x} = {data.x[row]:.15g}"
            yield "far_point", f"The point at {at} lies far from its neighbours. Check it."
        if spare < FEW_SPARE:
            yield "few_points", f"With only {len(data)} points, many formulas fit. Measure more."
    if isinstance(data.noise, RelativeNoise):
        given = f"each row was given a sigma of {100 * data.noise.share:.2g}% of its y"
        advice = "Give sigmas of your own to change that."
        yield "relative_noise", f"The scatter grows with y, so {given}. {advice}"
    for pole in find_poles(chosen):
        yield "pole", f"The formula has a pole within the data's range, at {x} = {pole:.15g}."
    if loose := [c.name for c in chosen.constants if not (c.tidied or math.isfinite(c.stderr))]:
        yield "undetermined", f"The data do not determine a standard error for {', '.join(loose)}."
    if listed := "".join(f"\n    {rival.text()}" for rival in result.rivals):
        text = "These rivals fit equally well, and only more data can tell them apart:"
        yield "rivals", text + listed


def _weighted_rss(model: Model) -> float:
    """Zero where it is only rounding."""
    rss = float(np.sum((model.residuals * model.data.noise.weights) ** 2))
    return rss if rss > 1e4 * model.data.noise.perfect_rss else 0.0


def _misfits(chosen: Model, spare: int, searched: bool) -> Iterator[tuple[str, str]]:
    (_, y, weights), rss = chosen.data.weighted, _weighted_rss(chosen)
    mean = np.average(y, weights=(weights / weights.max()) ** 2)
    explained = 1 - rss / float(np.sum(((y - mean) * weights) ** 2))
    verdict = "Nothing fits well: the best formula" if searched else "The formula fits badly: it"
    score = _chi2_score(rss, spare) if chosen.data.noise.has_sigmas and spare > 0 else 0.0
    if score > MISFIT_SCORE:
        text = (
            f"{verdict} misses by more than the sigmas allow (chi-squared {rss:.4g} for {spare} "
            "degrees of freedom). The standard errors trust the sigmas, so they are too small."
        )
        yield "beyond_sigmas", text
    elif explained < POOR_R2:
        yield "poor_fit", f"{verdict} explains only {max(explained, 0):.0%} of the variance of y."
    elif rss and _pattern_score(chosen.residuals * weights) > PATTERN_SCORE:
        text = "leaves a pattern in the residuals, so the standard errors are too small."
        yield "pattern", f"{verdict if explained < GOOD_R2 else 'The formula'} {text}"
    if score < -MISFIT_SCORE:
        text = "The points lie closer to the formula than their sigmas suggest."
        yield "within_sigmas", f"{text} Are those too large?"


def _chi2_score(chi2: float, degrees: int) -> float:
    """Wilson and Hilferty's cube root makes chi-squared nearly standard normal."""
    variance = 2 / (9 * degrees)
    return ((chi2 / degrees) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def _pattern_score(residuals: np.ndarray) -> float:
    """How many standard errors Durbin and Watson's ratio lies below that of independent noise."""
    count, ratio = len(residuals), np.sum(np.diff(residuals) ** 2) / (residuals @ residuals)
    return float(1 - ratio / 2) * math.sqrt((count**2 - 1) / max(count - 2, 1))


def _lone_outlier(data: Dataset) -> int | None:
    """A row without which y is far smoother."""
    if len(data) < FEWEST_FOR_OUTLIERS or data.noise.has_sigmas:
        return None
    y = data.y / data.noise.y_spread
    row = int((kinks := np.abs(np.diff(y, 2))).argmax()) + 1
    return (
        row if kinks.max() > OUTLIER_RATIO * np.abs(np.diff(np.delete(y, row), 2)).max() else None
    )
