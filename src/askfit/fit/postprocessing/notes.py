"""Notes on the columns of a fit in several variables.

What a user should know before trusting a fit.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtr, chdtrc, fdtrc

from askfit.error_models import CombinedNoise, CountNoise, Noise, RelativeNoise
from askfit.fit.intervals.posterior import CLEAR_NATS, FILE_ORDER, ErrorPosterior, Ordering
from askfit.fit.intervals.uncertainty import linearise, shows_errors
from askfit.fit.model import Model
from askfit.fit.outliers import VERY_SMOOTH, Residuals
from askfit.fit.postprocessing.poles import crossed_singularities, find_poles
from askfit.fit.result import FitResult, Note
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES

TOGETHER = 0.98  # the correlation of two columns, of their logs or of their ranks
ROWS, MAX_PAIRS = 5000, 5


def notes_on_inputs(model: Model, searched: bool) -> Iterator[tuple[str, str]]:
    """Codes with their texts."""
    data, unused = model.data.thinned(ROWS), model.unused
    names = [column.name for column in data.x_columns]
    level = [name for name, x in zip(names, model.data.X.T, strict=True) if not np.ptp(x)]
    if searched and len(names) - len(level) > MAX_VARIABLES:
        text = f"Only the {MAX_VARIABLES} columns that tell most about y were searched."
        yield "screened", f"{text} To choose them yourself, name each with --x."
    if level and data.distinct > 1:
        yield "same_input", f"Every row has the same {_listed(level)}, so its effect is unknown."
    if spare := [name for name in unused if name not in level]:
        text = f"The formula does not {'need' if searched else 'have'} {_listed(spare)}."
        spelled = data.x_columns[names.index(spare[0])].in_formula
        yield "unused", text + f" To use it, write {spelled}." * (not searched)
    pairs = [(names[i], names[j], r) for i, j, r in _moving_together(data.X)]
    for first, second, r in [p for p in pairs if not {*p[:2]} <= {*unused}][:MAX_PAIRS]:
        text = f"{first} and {second} move together (correlation {r:.3f}), so the data can hardly"
        yield "together", f"{text} tell their effects apart. Vary one while you hold the other."
    for under in crossed_singularities(model.tree, data):
        yield "pole", f"The formula has a pole among the data, where {model.spell(under)} = 0."


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@np.errstate(all="ignore")
def _moving_together(X: np.ndarray) -> Iterator[tuple[int, int, float]]:
    ranks = np.column_stack([np.unique(x, return_inverse=True)[1] for x in X.T])
    views = [X / np.abs(X).max(axis=0), np.log(np.abs(X)), ranks]
    correlations = np.nan_to_num([np.corrcoef(view.T) for view in views])
    for first, second in combinations(range(X.shape[1] if len(X) > 3 else 0), 2):
        if abs(r := max(correlations[:, first, second], key=abs)) > TOGETHER:
            yield first, second, float(r)


FEW_DOF = 3
POOR_R2, GOOD_R2 = 0.5, 0.99
PATTERN_SCORE = 2.6  # Neighbouring residuals form a pattern if they are alike by so many errors.
SCALED_CHANCE, MISFIT_CHANCE = 0.05, 2e-4  # These are tail probabilities of chi-squared.
MIN_COUNTS = 3  # With lower counts, chi-squared does not have its usual distribution.
MIN_REPLICATES = 5  # So many rows must repeat an x for their scatter to test the formula.
LACK_OF_FIT_CHANCE = 0.005
ONLY_ROUNDING = 1.5  # It is a multiple of the variance that rounding leaves.
MAX_NAMED = 20  # outliers

Notes = Iterator[tuple[str, str]]  # codes with their texts


def notes_on(result: FitResult, searched: bool) -> list[Note]:
    """Return the notes on a fit's rows, residuals and error model."""
    found = [*_on_rows(result), *_on_formula(result, searched), *notes_on_errors(result.data.noise)]
    return [Note(code, text) for code, text in found]


def _on_rows(result: FitResult) -> Notes:
    if result.outliers is None or not (count := len(outliers := result.outliers)):
        return
    lines = [*map(str, np.sort(outliers.lines)[:MAX_NAMED])] + ["..."] * (count > MAX_NAMED)
    if count == 1:
        at = ", ".join(
            f"{c.in_formula} = {x:.15g}"
            for c, x in zip(outliers.x_columns, outliers.X[0], strict=True)
        )
        subject = (
            f"The point on {outliers.line_word} {lines[0]} ({at}, y = {outliers.y[0]:.15g}) lies"
        )
    else:
        subject = f"{count:,} points, on {outliers.line_word}s {', '.join(lines)}, lie"
    text = f"{subject} far from the formula that the others follow"
    them = "it" if count == 1 else "them"
    if result.set_aside:
        yield "set_aside", f"{text}, and {'was' if count == 1 else 'were'} set aside. Check {them}."
    else:
        yield "far_point", f"{text}. Check {them}, or set {them} aside with --robust."


def notes_on_errors(noise: Noise, with_sizes: bool = True) -> Notes:
    """Yield a note on an error model that was selected, unless it is equal errors."""
    if noise.is_stated or not isinstance(noise, RelativeNoise) or noise.fraction < 1e-8:
        return
    other = "Choose otherwise with --errors, or give sigmas of your own."
    size = f" of {100 * noise.fraction:.2g}%" * with_sizes
    if isinstance(noise, CountNoise):
        yield "poisson_noise", f"y scatters as counts do, so Poisson errors were used. {other}"
    elif isinstance(noise, CombinedNoise):
        floor = f" of {noise.fraction * noise.crossover:.2g}" * with_sizes
        used = f"a constant error{floor} was combined with a relative one{size}"
        yield "combined_noise", f"The scatter grows with y, so {used}. {other}"
    else:
        used = f"relative errors{size} were used"
        yield "relative_noise", f"The scatter grows with y, so {used}. {other}"


def _on_formula(result: FitResult, searched: bool) -> Notes:
    chosen, data = result.chosen, result.data
    x = ", ".join(column.in_formula for column in data.x_columns)
    if data.distinct == 1:
        yield (
            "same_x",
            f"Every row has the same {x}, so nothing can be said of how y depends on it.",
        )
    elif np.ptp(data.y) == 0:
        yield "same_y", "Every row has the same y."
    else:
        yield from _on_residuals(chosen, searched)
        if chosen.dof < FEW_DOF:
            yield "few_points", f"With only {len(data)} points, many formulas fit. Measure more."
    for pole in find_poles(chosen.tree, data) if data.variables == 1 else ():
        yield "pole", f"The formula has a pole within the data's range, at {x} = {pole:.15g}."
    if loose := [c.name for c in chosen.constants if not (c.tidied or math.isfinite(c.stderr))]:
        yield "undetermined", f"The data do not determine a standard error for {', '.join(loose)}."
    if listed := "".join(f"\n    {rival.text()}" for rival in result.rivals):
        text = "These rivals fit equally well, and only more data can tell them apart:"
        yield "rivals", text + listed


def _on_residuals(model: Model, searched: bool) -> Notes:
    (_, y, weights), noise = model.data.weighted, model.data.noise
    mean = np.average(y, weights=(weights / weights.max()) ** 2)
    explained = 1 - model.misfit / (float(np.sum(((y - mean) * weights) ** 2)) or math.inf)
    verdict = "Nothing fits well: the best formula" if searched else "The formula fits badly: it"
    is_only_rounding = model.misfit <= ONLY_ROUNDING * noise.rounding_variance * len(y)
    fault = None if is_only_rounding else _systematic_fault(model)
    # A pattern may be the errors' own drift, unless replicates or its smoothness rule that out.
    is_at_fault = fault is not None and (fault[0] == "lack_of_fit" or _is_smooth(model))
    if searched and not model.tree.has_variable:
        yield "constant", "No formula does better than chance would, so y is taken to be constant."
    elif explained < POOR_R2:
        fraction = f"explains only {max(explained, 0):.0%} of the variance of y"
        if searched or is_at_fault or not _beats_a_constant(model, explained):
            yield "poor_fit", f"{verdict} {fraction}."
        else:
            yield "weak", f"The formula {fraction}, which may be the noise's doing."
    if fault:
        code, text = fault
        is_bad = is_at_fault and POOR_R2 <= explained < GOOD_R2
        yield code, f"{verdict if is_bad else 'The formula'} {text}"
    yield from _on_sigmas(model)


def _beats_a_constant(model: Model, explained: float) -> bool:
    extra = len(model.data) - 1 - model.dof
    if extra < 1 or model.dof < 1 or explained <= 0:
        return False
    return bool(fdtrc(extra, model.dof, explained / extra / (1 - explained) * model.dof) < 0.05)


def _is_smooth(model: Model) -> bool:
    data = model.data
    jacobian = model.jacobian / data.noise.weights[:, None]
    every_row = np.ones(len(data), bool)
    residuals = Residuals.of(data, every_row, data.y - model.residuals, jacobian)
    return residuals.are_systematic(VERY_SMOOTH)


def _on_sigmas(model: Model) -> Notes:
    """Yield a note if sigmas, or the variance of counts, disagree with the residuals."""
    noise, chi2, dof = model.data.noise, model.misfit, model.dof
    has_low_counts = noise.kind == "poisson" and np.quantile(noise.y, 0.25) < MIN_COUNTS
    if not noise.is_known or has_low_counts or dof < 1:
        return
    test = f"chi-squared {chi2:.4g} for {dof} degrees of freedom"
    if noise.is_stated:
        effect = "The standard errors trust the sigmas, so they are too small."
    else:
        effect = f"The sigmas were scaled up by {math.sqrt(model.variance):.2g}."
        effect += " To trust them, use --absolute-sigma." * (noise.kind == "given")
    if (chance := chdtrc(dof, chi2)) < MISFIT_CHANCE:
        yield (
            "beyond_sigmas",
            f"The formula misses by more than the sigmas allow ({test}). {effect}",
        )
    elif chance < SCALED_CHANCE and not noise.is_stated:
        yield "scaled_sigmas", f"The scatter is larger than the sigmas suggest ({test}). {effect}"
    elif chdtr(dof, chi2) < MISFIT_CHANCE:
        text = "The points lie closer to the formula than their sigmas suggest."
        yield "within_sigmas", f"{text} Are those too large?"


def _systematic_fault(model: Model) -> tuple[str, str] | None:
    """Return the code and the predicate of a note on lack of fit, or on a pattern."""
    data, is_allowed_for = model.data, shows_errors(model)
    effect = "The intervals are wider to allow for that."
    effect = effect if is_allowed_for else "The standard errors are therefore too small."
    weights = data.noise.weights / data.noise.weights.max()
    points, point_of = np.unique(data.X, axis=0, return_inverse=True)
    masses = np.bincount(point_of, weights**2)
    means = np.bincount(point_of, weights**2 * model.residuals) / masses
    pure_error = float(np.sum((weights * (model.residuals - means[point_of])) ** 2))
    replicates, misfit = len(data) - len(points), float(masses @ means**2)
    if replicates >= MIN_REPLICATES and pure_error > 0:
        if (degrees := model.dof - replicates) > 0:
            ratio = misfit / degrees / (pure_error / replicates)
            if (chance := fdtrc(degrees, replicates, ratio)) < LACK_OF_FIT_CHANCE:
                test = f"lack-of-fit F = {ratio:.3g}, p = {chance:.2g}"
                return "lack_of_fit", f"misses by more than the repeats scatter ({test}). {effect}"
    elif misfit and _has_pattern(means * np.sqrt(masses), points, data.inputs):
        causes = "Either it misses something, or the errors drift."
        return "pattern", f"leaves a pattern in the residuals. {causes} {effect}"
    if is_allowed_for:
        posterior = ErrorPosterior([linearise(model)])
        if posterior.log_bayes_factor > CLEAR_NATS:
            where = _describe(posterior.likeliest_ordering, model)
            return "pattern", f"leaves residuals that are correlated {where}. {effect}"
    return None


def _describe(ordering: Ordering, model: Model) -> str:
    if ordering.along == FILE_ORDER:
        return "in the order of the rows"
    return f"along {model.data.x_columns[ordering.along].in_formula}"


def _has_pattern(residuals: np.ndarray, X: np.ndarray, inputs: int) -> bool:
    """Return whether the Durbin-Watson ratio, along any input and within groups, is too low."""
    orders = np.array([np.lexsort([x, *X.T[inputs:]]) for x in X.T[:inputs]])
    ratio = np.sum(np.diff(residuals[orders]) ** 2, axis=1).min() / (residuals @ residuals)
    least = math.sqrt(PATTERN_SCORE**2 + 2 * math.log(inputs))  # It is as rare for any number.
    count = len(residuals)
    return float(1 - ratio / 2) * math.sqrt((count**2 - 1) / max(count - 2, 1)) > least
