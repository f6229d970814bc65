"""The notes that tell a user what to know before trusting a fit.

They cover the input columns, the outliers, the residuals (lack of fit, autocorrelation, and
chi-squared against any sigmas), poles, and the error model. Each note has a code, which programs
may rely on, and a text for people.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from scipy.special import chdtr, chdtrc, fdtrc

from askfit.error_models import (
    BinomialNoise,
    CombinedNoise,
    CountNoise,
    LognormalNoise,
    Noise,
    RelativeNoise,
)
from askfit.fit.intervals.posterior import CLEAR_NATS, FILE_ORDER, ErrorPosterior, Ordering
from askfit.fit.intervals.subjects import Subjects, basis_of
from askfit.fit.intervals.uncertainty import linearise, shows_errors
from askfit.fit.model import Model
from askfit.fit.outliers import VERY_SMOOTH, Residuals
from askfit.fit.postprocessing.poles import crossed_singularities, find_poles
from askfit.fit.postprocessing.ridge import LINEAR_KEY, RIDGE_KEY
from askfit.fit.result import MIN_REPLICATES, FitResult, Note, lack_of_fit
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES

COLLINEAR = 0.98  # Two columns are collinear if they, their logs or their ranks correlate above it.
INPUT_ROWS = 5000  # The inputs are examined on at most this many rows.
MAX_NAMED_PAIRS, MAX_NAMED_OUTLIERS = 5, 20
FEW_DOF = 3  # With fewer degrees of freedom, many formulas fit.
POOR_R2, GOOD_R2 = 0.5, 0.99
PATTERN_Z_SCORE = 2.6  # Residuals form a pattern if their autocorrelation is this significant.
# Below these p-values, chi-squared shows that the sigmas are somewhat too small, or plainly wrong.
SCALED_SIGMAS_P, WRONG_SIGMAS_P = 0.05, 2e-4
LACK_OF_FIT_P, REGRESSION_P = 0.005, 0.05  # These are the levels of the two F tests.
MIN_COUNTS = 3  # With lower counts, chi-squared does not have its usual distribution.
PROBABILITY_MARGIN = 0.01  # A probability may leave the range from 0 to 1 by this, unremarked.
ONLY_ROUNDING = 1.5  # Up to this multiple of the variance of y's rounding, residuals are only that.

CONSTANT_NOTE = Note(
    "constant", "No formula does better than chance would, so y is taken to be constant."
)


def notes_on_inputs(model: Model, searched: bool) -> Iterator[Note]:
    """Yield notes on a multivariate fit's columns, and on any pole among its rows.

    `searched` is False if the formula is the user's.
    """
    data, unused = model.data.thinned(INPUT_ROWS), model.unused
    names = [column.name for column in data.x_columns]
    constant = [name for name, x in zip(names, model.data.X.T, strict=True) if not np.ptp(x)]
    is_screened = len(names) - len(constant) > MAX_VARIABLES
    if searched and is_screened and model.form not in (RIDGE_KEY, LINEAR_KEY):
        text = f"Only the {MAX_VARIABLES} columns that tell most about y were searched."
        yield Note("screened", f"{text} To choose them yourself, name each with --x.")
    if constant and data.distinct > 1:
        text = f"Every row has the same {_either(constant)}, so its effect is unknown."
        yield Note("same_input", text)
    if missing := [name for name in unused if name not in constant]:
        is_shown = searched and not is_screened and model.form != RIDGE_KEY
        text = f"The formula does not {'need' if is_shown else 'have'} {_either(missing)}."
        if not searched:
            text += f" To use it, write {data.x_columns[names.index(missing[0])].in_formula}."
        yield Note("unused", text)
    pairs = [(names[i], names[j], r) for i, j, r in _collinear_pairs(data.X)]
    pairs = [(a, b, r) for a, b, r in pairs if a not in unused or b not in unused]
    for first, second, r in pairs[:MAX_NAMED_PAIRS]:
        text = f"{first} and {second} move together (correlation {r:.3f}), so the data can hardly"
        yield Note("together", f"{text} tell their effects apart. Vary one and hold the other.")
    for part in crossed_singularities(model.tree, data):
        yield Note("pole", f"The formula has a pole among the data, where {model.spell(part)} = 0.")


def _either(names: Sequence[str]) -> str:
    """Join names as in "a, b or c"."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


@np.errstate(all="ignore")
def _collinear_pairs(X: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Yield each collinear pair of columns, with its strongest correlation."""
    if len(X) <= 3:
        return
    ranks = np.column_stack([np.unique(x, return_inverse=True)[1] for x in X.T])
    versions = [X / np.abs(X).max(axis=0), np.log(np.abs(X)), ranks]
    correlations = np.nan_to_num([np.corrcoef(version.T) for version in versions])
    for first, second in combinations(range(X.shape[1]), 2):
        if abs(r := max(correlations[:, first, second], key=abs)) > COLLINEAR:
            yield first, second, float(r)


def notes_on_fit(result: FitResult, searched: bool) -> list[Note]:
    """Return the notes on a fit's outliers, its formula and residuals, and its error model."""
    noise = result.data.noise
    return [*_on_outliers(result), *_on_formula(result, searched), *notes_on_errors(noise)]


def _on_outliers(result: FitResult) -> Iterator[Note]:
    if result.outliers is None or not (count := len(outliers := result.outliers.measured)):
        return
    lines = ", ".join(map(str, np.sort(outliers.lines)[:MAX_NAMED_OUTLIERS]))
    if count > MAX_NAMED_OUTLIERS:
        lines += ", ..."
    if count == 1:
        pairs = zip(outliers.x_columns, outliers.X[0], strict=True)
        at = ", ".join(f"{column.in_formula} = {x:.15g}" for column, x in pairs)
        text = f"The point on {outliers.line_word} {lines} ({at}, y = {outliers.y[0]:.15g}) lies"
    else:
        text = f"{count:,} points, on {outliers.line_word}s {lines}, lie"
    text += " far from the formula that the others follow"
    them, were = ("it", "was") if count == 1 else ("them", "were")
    if result.set_aside:
        yield Note("set_aside", f"{text}, and {were} excluded. Check {them}.")
    else:
        yield Note("far_point", f"{text}. Check {them}, or exclude {them} with --robust.")


def notes_on_errors(noise: Noise, with_sizes: bool = True) -> Iterator[Note]:
    """Yield a note on an error model that was selected, unless it is equal errors.

    `with_sizes` says whether the note quotes the size of the errors.
    """
    if noise.is_stated or not isinstance(noise, RelativeNoise) or noise.fraction < 1e-8:
        return
    advice = "Choose otherwise with --errors, or give sigmas of your own."
    size = f" of {100 * noise.fraction:.2g}%" if with_sizes else ""
    if isinstance(noise, CountNoise):
        used = "Poisson errors were used"
        yield Note("poisson_noise", f"y scatters as counts do, so {used}. {advice}")
    elif isinstance(noise, LognormalNoise):
        factor = f" of about {math.exp(noise.fraction):.2g}" if with_sizes else ""
        used = "so lognormal errors were used, and the curve is the median of y"
        yield Note("lognormal_noise", f"y scatters by factors{factor}, {used}. {advice}")
    elif isinstance(noise, CombinedNoise):
        floor = f" of {noise.fraction * noise.crossover:.2g}" if with_sizes else ""
        used = f"a constant error{floor} was combined with a relative one{size}"
        yield Note("combined_noise", f"The scatter grows with y, so {used}. {advice}")
    else:
        used = f"relative errors{size} were used"
        yield Note("relative_noise", f"The scatter grows with y, so {used}. {advice}")


def _on_formula(result: FitResult, searched: bool) -> Iterator[Note]:
    chosen, data = result.chosen, result.data
    x = ", ".join(column.in_formula for column in data.x_columns)
    if data.distinct == 1:
        text = f"Every row has the same {x}, so nothing can be said of how y depends on it."
        yield Note("same_x", text)
    elif np.ptp(data.y) == 0:
        yield Note("same_y", "Every row has the same y.")
    elif isinstance(data.noise, BinomialNoise):
        yield from _on_proportions(chosen, data.noise, searched)
    else:
        yield from _on_residuals(chosen, searched)
    if chosen.dof < FEW_DOF and data.distinct > 1 and np.ptp(data.y):
        yield Note("few_points", f"With only {len(data)} points, many formulas fit. Measure more.")
    for pole in find_poles(chosen.tree, data) if data.variables == 1 else ():
        yield Note("pole", f"The formula has a pole within the data's range, at {x} = {pole:.15g}.")
    if names := [c.name for c in chosen.constants if not (c.tidied or math.isfinite(c.stderr))]:
        text = f"The data do not determine a standard error for {', '.join(names)}."
        yield Note("undetermined", text)
    if formulas := "".join(f"\n    {model.text()}" for model in result.rivals):
        text = "These alternatives fit equally well, and only more data can tell them apart:"
        yield Note("rivals", text + formulas)


def _on_proportions(model: Model, noise: BinomialNoise, searched: bool) -> Iterator[Note]:
    """Yield notes on a curve that is no probability, and on overdispersion."""
    curve = model.data.y - model.residuals
    if searched and not model.tree.has_variable:
        yield CONSTANT_NOTE
    if (distances := np.abs(curve - curve.clip(0, 1))).max() > PROBABILITY_MARGIN:
        text = f"The formula reaches {curve[distances.argmax()]:.3g}, which is not a probability."
        yield Note("no_probability", f"{text} Bound its constants, or try the law log-logistic.")
    if model.is_separated:
        text = (
            "The counts jump between none and all, so they cannot say how steep the curve is, and"
        )
        yield Note("separated", f"{text} it has no bands. Measure within the jump.")
    if noise.is_binary or model.dof < 1:
        return
    if (p := chdtrc(model.dof, model.misfit)) < SCALED_SIGMAS_P:
        test = f"chi-squared {model.misfit:.4g} for {model.dof} degrees of freedom"
        text = f"The proportions are overdispersed ({test}), or the formula misses something."
        if model.data.subjects is None and noise.is_stated:
            text += " The standard errors do not allow for that, so they are too small."
        elif model.data.subjects is None:
            text += f" The standard errors were scaled up by {math.sqrt(model.variance):.2g}."
        yield Note("beyond_sigmas" if p < WRONG_SIGMAS_P else "scaled_sigmas", text)


def _on_residuals(model: Model, searched: bool) -> Iterator[Note]:
    """Yield notes on a low R squared, on systematic residuals, and on chi-squared."""
    y, noise, weights = model.data.y, model.data.noise, model.data.noise.weights
    mean = np.average(y, weights=(weights / weights.max()) ** 2)
    r2 = 1 - model.misfit / (float(np.sum(((y - mean) * weights) ** 2)) or math.inf)
    bad_fit = "Nothing fits well: the best formula" if searched else "The formula fits badly: it"
    is_only_rounding = model.misfit <= ONLY_ROUNDING * noise.rounding_variance * len(y)
    fault = None if is_only_rounding else _systematic_residuals(model)
    # A pattern may be the errors' own drift, unless replicates or its smoothness rule that out.
    formula_is_wrong = fault is not None and (fault.code == "lack_of_fit" or _is_smooth(model))
    if searched and not model.tree.has_variable:
        yield CONSTANT_NOTE
    elif r2 < POOR_R2:
        text = f"explains only {max(r2, 0):.0%} of the variance of y"
        if searched or formula_is_wrong or not _beats_a_constant(model, r2):
            yield Note("poor_fit", f"{bad_fit} {text}.")
        else:
            yield Note("weak", f"The formula {text}, which may be due to noise alone.")
    if fault:
        subject = bad_fit if formula_is_wrong and POOR_R2 <= r2 < GOOD_R2 else "The formula"
        yield Note(fault.code, f"{subject} {fault.text}")
    yield from _on_sigmas(model)


def _beats_a_constant(model: Model, r2: float) -> bool:
    """Tell whether the overall F test of the regression is significant."""
    extra = len(model.data) - 1 - model.dof
    if extra < 1 or model.dof < 1 or r2 <= 0:
        return False
    return bool(fdtrc(extra, model.dof, r2 / extra / (1 - r2) * model.dof) < REGRESSION_P)


def _is_smooth(model: Model) -> bool:
    """Tell whether the residuals are smoother than even drifting errors would be."""
    data = model.data
    jacobian = model.jacobian / data.noise.weights[:, None]
    every_row = np.ones(len(data), bool)
    residuals = Residuals.of(data, every_row, data.y - model.residuals, jacobian)
    return residuals.are_systematic(VERY_SMOOTH)


def _on_sigmas(model: Model) -> Iterator[Note]:
    """Yield a note if sigmas, or the variance of counts, disagree with the residuals."""
    noise, chi2, dof = model.data.noise, model.misfit, model.dof
    has_low_counts = noise.kind == "poisson" and np.quantile(noise.y, 0.25) < MIN_COUNTS
    if not noise.is_known or has_low_counts or dof < 1 or model.data.subjects is not None:
        return
    test = f"(chi-squared {chi2:.4g} for {dof} degrees of freedom)"
    if noise.is_stated:
        effect = "The standard errors trust the sigmas, so they are too small."
    else:
        effect = f"The sigmas were scaled up by {math.sqrt(model.variance):.2g}."
        if noise.kind == "given":
            effect += " To trust them, use --absolute-sigma."
    if (p := chdtrc(dof, chi2)) < WRONG_SIGMAS_P:
        text = f"The residuals are larger than the sigmas allow {test}."
        yield Note("beyond_sigmas", f"{text} {effect}")
    elif p < SCALED_SIGMAS_P and not noise.is_stated:
        text = f"The scatter is larger than the sigmas suggest {test}."
        yield Note("scaled_sigmas", f"{text} {effect}")
    elif chdtr(dof, chi2) < WRONG_SIGMAS_P:
        text = "The points lie closer to the formula than their sigmas suggest."
        yield Note("within_sigmas", f"{text} Are those too large?")


def _systematic_residuals(model: Model) -> Note | None:
    """Test for lack of fit if there are replicates, and otherwise for a pattern in the residuals.

    The note's text lacks its subject, which the caller puts before it.
    """
    data, is_allowed_for = model.data, shows_errors(model)
    effect = "The standard errors are therefore too small."
    if is_allowed_for:
        effect = "The intervals are wider to allow for that."
    if data.subjects is not None:  # The rows of a subject are expected to deviate together.
        return _pattern_across_subjects(model)
    if (test := lack_of_fit(model)) and test.p < LACK_OF_FIT_P:
        text = "leaves residuals that are larger than the scatter between replicates"
        result = f"lack-of-fit F = {test.statistic:.3g}, p = {test.p:.2g}"
        return Note("lack_of_fit", f"{text} ({result}). {effect}")
    weights = data.noise.weights / data.noise.weights.max()
    points, point_of_row = np.unique(data.measured_X, axis=0, return_inverse=True)
    precisions = np.bincount(point_of_row, weights**2)
    means = np.bincount(point_of_row, weights**2 * model.residuals) / precisions
    has_scatter = len(data) - len(points) >= MIN_REPLICATES
    has_scatter &= bool(np.any(model.residuals != means[point_of_row]))
    if (
        not has_scatter
        and means.any()
        and _has_pattern(means * precisions**0.5, points, data.inputs)
    ):
        causes = "Either the formula is incomplete, or the errors drift."
        return Note("pattern", f"leaves a pattern in the residuals. {causes} {effect}")
    if is_allowed_for:
        posterior = ErrorPosterior([linearise(model)])
        if posterior.log_bayes_factor > CLEAR_NATS:
            where = _describe(posterior.likeliest_ordering, model)
            if posterior.likeliest_ordering.along == FILE_ORDER:
                effect += " If they are repeated measures, name the subjects with --subject."
            return Note("pattern", f"leaves residuals that are correlated {where}. {effect}")
    return None


def _pattern_across_subjects(model: Model) -> Note | None:
    """Test whether the subjects agree on a bend that the formula lacks, by a t test on each input.

    The bends are the squares and cubes of an input's ranks, less what the formula can follow.
    """
    data, p_values = model.data, []
    basis, residuals = basis_of(model), model.residuals * model.data.noise.weights
    for x, power in product(data.X.T[: data.inputs], (2, 3)):
        ranks = np.unique(x, return_inverse=True)[1]
        bend = (ranks - ranks.mean()) ** power
        new = bend - basis @ (bend @ basis)
        if new @ new > 1e-6 * (bend @ bend):
            new /= math.sqrt(new @ new)
            subjects = Subjects(data, np.column_stack([basis, new]))
            contrast = np.eye(basis.shape[1] + 1)[:, -1:]
            p_values.append(subjects.test(contrast, new[None] @ residuals, residuals).p)
    if not any(p * len(p_values) < LACK_OF_FIT_P for p in p_values):
        return None
    return Note("pattern", "leaves a pattern in the residuals, which the subjects have in common.")


def _describe(ordering: Ordering, model: Model) -> str:
    if ordering.along == FILE_ORDER:
        return "in the order of the rows"
    return f"along {model.data.x_columns[ordering.along].in_formula}"


def _has_pattern(residuals: np.ndarray, X: np.ndarray, inputs: int) -> bool:
    """Tell whether the Durbin-Watson statistic is too low along any input, within groups.

    The first `inputs` columns of `X`, (points, variables), are inputs, and the rest mark groups.
    """
    orders = np.array([np.lexsort([x, *X.T[inputs:]]) for x in X.T[:inputs]])
    statistic = np.sum(np.diff(residuals[orders]) ** 2, axis=1).min() / (residuals @ residuals)
    # The threshold rises with the number of inputs, so that a false alarm stays as rare.
    threshold, count = math.sqrt(PATTERN_Z_SCORE**2 + 2 * math.log(inputs)), len(residuals)
    return float(1 - statistic / 2) * math.sqrt((count**2 - 1) / max(count - 2, 1)) > threshold
