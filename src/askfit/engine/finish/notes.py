"""What a user should know before trusting a fit."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.engine.finish.poles import find_poles
from askfit.engine.model import Model
from askfit.engine.noise import CountNoise, Noise, RelativeNoise
from askfit.engine.result import FitResult, Note

FEW_SPARE = 3  # rows beyond the number of constants
POOR_R2, GOOD_R2 = 0.5, 0.99
PATTERN_SCORE = 2.6  # standard errors by which neighbouring residuals are alike
MISFIT_SCORE = 3.5  # standard normal scores of chi-squared
FEWEST_COUNTS = 3  # with lower ones, chi-squared does not have its usual distribution
FEWEST_REPEATS = 5  # rows beyond the first at each x, for their scatter to test the formula
LACK_OF_FIT_CHANCE = 0.005
ONLY_ROUNDING = 1.5  # times the variance that rounding leaves
MOST_NAMED = 20  # wild rows


def notes_on(result: FitResult, searched: bool, errors_chosen: bool = False) -> list[Note]:
    """`searched` is false for a formula of the user's own."""
    found = [*_on_rows(result, searched), *_notes(result, searched)]
    found += [] if errors_chosen else _on_noise(result.data.noise)
    return [Note(code, text) for code, text in found]


def _on_rows(result: FitResult, searched: bool) -> Iterator[tuple[str, str]]:
    if result.wild is None or not (count := len(wild := result.wild)):
        return
    lines = [*map(str, np.sort(wild.lines)[:MOST_NAMED])] + ["..."] * (count > MOST_NAMED)
    if count == 1:
        at = ", ".join(
            f"{c.in_formula} = {x:.15g}" for c, x in zip(wild.x_columns, wild.X[0], strict=True)
        )
        subject = f"The point on {wild.line_word} {lines[0]} ({at}, y = {wild.y[0]:.15g}) lies"
    else:
        subject = f"{count:,} points, on {wild.line_word}s {', '.join(lines)}, lie"
    text = f"{subject} far from the formula that the others follow"
    them = "it" if count == 1 else "them"
    if result.set_aside:
        yield "set_aside", f"{text}, and {'was' if count == 1 else 'were'} set aside. Check {them}."
    else:
        yield "far_point", f"{text}. Check {them}, or set {them} aside with --robust."


def _on_noise(noise: Noise) -> list[tuple[str, str]]:
    other = "Choose otherwise with --errors, or give sigmas of your own."
    if isinstance(noise, CountNoise):
        return [("poisson_noise", f"y scatters as counts do, so Poisson errors were used. {other}")]
    if isinstance(noise, RelativeNoise) and noise.share > 1e-8:
        used = f"relative errors of {100 * noise.share:.2g}% were used"
        return [("relative_noise", f"The scatter grows with y, so {used}. {other}")]
    return []


def _notes(result: FitResult, searched: bool) -> Iterator[tuple[str, str]]:
    chosen, data = result.chosen, result.data
    x = ", ".join(column.in_formula for column in data.x_columns)
    spare = chosen.dof
    if data.distinct == 1:
        yield (
            "same_x",
            f"Every row has the same {x}, so nothing can be said of how y depends on it.",
        )
    elif np.ptp(data.y) == 0:
        yield "same_y", "Every row has the same y."
    else:
        yield from _misfits(chosen, spare, searched)
        if spare < FEW_SPARE:
            yield "few_points", f"With only {len(data)} points, many formulas fit. Measure more."
    for pole in find_poles(chosen) if data.variables == 1 else ():
        yield "pole", f"The formula has a pole within the data's range, at {x} = {pole:.15g}."
    if loose := [c.name for c in chosen.constants if not (c.tidied or math.isfinite(c.stderr))]:
        yield "undetermined", f"The data do not determine a standard error for {', '.join(loose)}."
    if listed := "".join(f"\n    {rival.text()}" for rival in result.rivals):
        text = "These rivals fit equally well, and only more data can tell them apart:"
        yield "rivals", text + listed


def _misfits(chosen: Model, spare: int, searched: bool) -> Iterator[tuple[str, str]]:
    (_, y, weights), rss = chosen.data.weighted, chosen.misfit
    mean = np.average(y, weights=(weights / weights.max()) ** 2)
    explained = 1 - rss / (float(np.sum(((y - mean) * weights) ** 2)) or math.inf)
    verdict = "Nothing fits well: the best formula" if searched else "The formula fits badly: it"
    kind = chosen.data.noise.kind
    is_known = kind == "given" or (kind == "poisson" and np.quantile(y, 0.25) >= FEWEST_COUNTS)
    score = _chi2_score(rss, spare) if is_known and spare > 0 else 0.0
    if score > MISFIT_SCORE:
        text = (
            f"{verdict} misses by more than the sigmas allow (chi-squared {rss:.4g} for {spare} "
            "degrees of freedom). The standard errors trust the sigmas, so they are too small."
        )
        yield "beyond_sigmas", text
    elif searched and not chosen.tree.has_variable:
        yield "constant", "No formula does better than chance would, so y is taken to be constant."
    elif explained < POOR_R2:
        yield "poor_fit", f"{verdict} explains only {max(explained, 0):.0%} of the variance of y."
    elif rss > ONLY_ROUNDING * chosen.data.noise.rounding_variance * len(y):
        subject = verdict if explained < GOOD_R2 else "The formula"
        for code, fault in _systematic_errors(chosen, spare):
            yield code, f"{subject} {fault}, so the standard errors are too small."
    if score < -MISFIT_SCORE:
        text = "The points lie closer to the formula than their sigmas suggest."
        yield "within_sigmas", f"{text} Are those too large?"


def _chi2_score(chi2: float, degrees: int) -> float:
    """Wilson and Hilferty's cube root makes chi-squared nearly standard normal."""
    variance = 2 / (9 * degrees)
    return ((chi2 / degrees) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def has_pattern(residuals: np.ndarray, X: np.ndarray) -> bool:
    """Whether Durbin and Watson's ratio, along any variable, lies well below that of noise."""
    steps = np.diff(residuals[X.argsort(axis=0, kind="stable")], axis=0)
    count, ratio = len(residuals), np.sum(steps**2, axis=0).min() / (residuals @ residuals)
    least = math.sqrt(PATTERN_SCORE**2 + 2 * math.log(X.shape[1]))  # as rare by chance for all
    return float(1 - ratio / 2) * math.sqrt((count**2 - 1) / max(count - 2, 1)) > least


def _systematic_errors(model: Model, spare: int) -> Iterator[tuple[str, str]]:
    """Repeats measure the noise with no formula. Without them, neighbours must show a pattern."""
    data = model.data
    weights = data.noise.weights / data.noise.weights.max()
    group = np.concatenate([[0], np.diff(data.X, axis=0).any(axis=1).cumsum()])
    masses = np.bincount(group, weights**2)
    means = np.bincount(group, weights**2 * model.residuals) / masses
    scatter = float(np.sum((weights * (model.residuals - means[group])) ** 2))
    repeats, misfit = len(data) - data.distinct, float(masses @ means**2)
    if repeats >= FEWEST_REPEATS and scatter > 0:
        from scipy.special import fdtrc  # slow to import, and seldom needed

        if (degrees := spare - repeats) > 0:
            ratio = misfit / degrees / (scatter / repeats)
            if (chance := fdtrc(degrees, repeats, ratio)) < LACK_OF_FIT_CHANCE:
                test = f"lack-of-fit F = {ratio:.3g}, p = {chance:.2g}"
                yield "lack_of_fit", f"misses by more than the repeats scatter ({test})"
    elif misfit and has_pattern(means * np.sqrt(masses), np.unique(data.X, axis=0)):
        yield "pattern", "leaves a pattern in the residuals"
