"""From a search's ranked candidates to the models that are reported.

`rerank` corrects the ranking for two things that the search does not see. One is a pole between the
rows. The other is correlated errors: the search takes errors to be independent, so it would
describe a drift by adding waves.

`build_result` then makes models of the best candidate, of the best of some other sizes, and of the
alternatives that fit equally well. `ensemble_members` collects all the plausible candidates, so
that a prediction band can allow for doubt about the formula itself (Bayesian model averaging).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import MIN_RELATIVE
from askfit.errors import InputError
from askfit.expr.program import evaluate_with_jacobian
from askfit.expr.tree import apply, shared, variable
from askfit.fit.intervals.curve import WeightedModel
from askfit.fit.intervals.posterior import ErrorPosterior, LinearFit
from askfit.fit.intervals.subjects import Subjects
from askfit.fit.intervals.uncertainty import MIN_DOF
from askfit.fit.model import Model
from askfit.fit.outliers import VERY_SMOOTH, Residuals
from askfit.fit.postprocessing.poles import has_unseen_pole
from askfit.fit.postprocessing.refit import RefittedFormula, with_numbers
from askfit.fit.postprocessing.ridge import RIDGE_KEY
from askfit.fit.postprocessing.rounding import rounded_model, shrunk_model
from askfit.fit.result import FitResult
from askfit.search.interface import Candidate, best_of_each_size, shortest_first
from askfit.seeds import random_stream
from askfit.solve.covariance import Covariance

# Correlated errors cost the first amount if the best candidate's own residuals show them. If not,
# they cost the second, since its further terms may well be real.
CORRELATION_NATS, UNSUPPORTED_CORRELATION_NATS = 2.0, 10.0
MIN_ROWS_FOR_CORRELATION = 12
MAX_FAR_BELOW = 0.05  # No errors explain a curve that is far below this fraction of the rows.
MAX_RESCORED = 16  # So many of the best candidates, and of the best small ones, are rescored.

# An alternative is at least a twelfth as probable as the chosen formula, and its RSS is at most so
# many times as large.
ALTERNATIVE_NATS, ALTERNATIVE_RSS, MAX_ALTERNATIVES = 2.5, 1.5, 3
CHOSEN_PATIENCE, OTHER_PATIENCE = 20, 2  # The chosen formula is simplified hardest.
MAX_SMALLER, MAX_LARGER = 4, 2  # The table shows so many with fewer constants, and with more.

TEMPERATURE = 1.5  # Description lengths are overconfident. This was set on validation tables.
MIN_WEIGHT = 0.003  # A member has at least this fraction of the best one's weight.
MAX_TRIED, MAX_MEMBERS = 60, 30
# Two members are duplicates if their curves and bands agree to this many standard errors at each of
# so many points.
DUPLICATE_ERRORS, PROBES = 0.1, 24
MAX_ERROR = 3  # A member's standard error between rows is at most this times the range of y.


def rerank(ranked: Sequence[Candidate], data: Dataset) -> Sequence[Candidate]:
    """Allow for correlated errors, and drop any leading candidates that have an unseen pole."""
    ranked = _allow_for_correlation(_skip_unseen_poles(ranked, data), data)
    return _skip_unseen_poles(ranked, data)


@np.errstate(all="ignore")
def _skip_unseen_poles(ranked: Sequence[Candidate], data: Dataset) -> Sequence[Candidate]:
    """Return the ranking from its first candidate that has no pole which the data do not show."""
    for index, candidate in enumerate(ranked):
        with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
            tree = with_numbers(*candidate.to_formula(data.X))
            if candidate.is_perfect or not has_unseen_pole(tree, data):
                return ranked[index:]
    return ranked


@np.errstate(all="ignore")
def _allow_for_correlation(ranked: Sequence[Candidate], data: Dataset) -> Sequence[Candidate]:
    """Rank again, letting each leading candidate describe its residuals as correlated noise."""
    best = ranked[0]
    is_independent = data.noise.is_stated and data.subjects is None
    if is_independent or best.is_perfect or len(data) < MIN_ROWS_FOR_CORRELATION:
        return ranked
    data = data[np.isin(data.lines, best.data.lines)]
    evidence = {best: correlation_evidence(best.at, data)}
    if evidence[best] == -math.inf:
        return ranked
    cost = CORRELATION_NATS if evidence[best] > CORRELATION_NATS else UNSUPPORTED_CORRELATION_NATS

    def new_length(candidate: Candidate) -> float:
        return candidate.description_length - max(evidence.get(candidate, 0) - cost, 0)

    smaller = [c for c in best_of_each_size(ranked) if c.n_free < best.n_free]
    evidence |= {c: correlation_evidence(c.at, data) for c in smaller}
    if all(new_length(c) == c.description_length for c in [best, *smaller]):
        return ranked
    small = sorted(ranked, key=Candidate.penalised_length)[:MAX_RESCORED]
    for candidate in [*ranked[:MAX_RESCORED], *small]:
        if candidate not in evidence:
            evidence[candidate] = correlation_evidence(candidate.at, data)
    return shortest_first(replace(c, description_length=new_length(c)) for c in ranked)


def correlation_evidence(
    at: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], data: Dataset
) -> float:
    """Return the log Bayes factor for correlated errors against independent ones.

    `at` maps X to a fit's values, (rows,), and its Jacobian, (rows, constants). The result is -inf
    where the residuals cannot be errors at all, because they are smooth or far too large.
    """
    curve, jacobian = at(data.X)
    is_far_below = np.abs(curve) < MIN_RELATIVE * np.abs(data.y)  # Such rows are weighted by y.
    if data.noise.kind == "relative" and is_far_below.mean() > MAX_FAR_BELOW:
        return -math.inf
    # Weights from y, or from a better curve, would give away the values that are to be explained.
    # A poor curve's own weights describe the rows worse, and the evidence must pay for that.
    given, data = data, data.with_errors(data.noise.kind, curve)
    cost = max(_residuals_length(data, curve) - _residuals_length(given, curve), 0)
    weighted = jacobian * data.noise.weights[:, None]
    fit = LinearFit(data, curve, weighted @ Covariance.of(weighted.T).factor)
    if fit.dof < 2 or not np.isfinite(curve).all():
        return -math.inf
    if Residuals.of(data, np.ones(len(data), bool), curve, jacobian).are_systematic(VERY_SMOOTH):
        return -math.inf
    return float(np.nan_to_num(ErrorPosterior([fit], varies_weights=False).log_bayes_factor - cost))


def _residuals_length(data: Dataset, curve: np.ndarray) -> float:
    """Return the nats of the residuals as independent errors, up to a constant."""
    weights = data.noise.weights
    rss = np.sum(((data.y - curve) * weights) ** 2)
    correction = data.noise.likelihood_correction(curve) if data.noise.kind == "lognormal" else 0
    return float(len(data) * np.log(rss) / 2 - np.log(weights).sum()) + correction


def build_result(ranked: Sequence[Candidate], data: Dataset, banned: Set[str]) -> FitResult:
    """Choose a model from the candidates, best first, and add those that are worth comparing.

    `data` holds every row that is not excluded. The result has no intervals or notes yet.
    """
    best, chosen = _choose(ranked, data, banned)

    def models_of(candidates: Iterable[Candidate]) -> Iterator[Model]:
        models = (to_model(c, chosen.data, best.description_length) for c in candidates)
        return (model for model in models if model and _is_allowed(model, banned))

    by_size = best_of_each_size(ranked)
    others = [c for c in by_size if c.n_free < best.n_free][-MAX_SMALLER:]
    if not best.is_perfect:
        others += [c for c in by_size if c.n_free > best.n_free and c.rss < best.rss][:MAX_LARGER]
    table = _pareto_front(chosen, models_of(others))
    tied = [c for c in ranked[: 4 * MAX_ALTERNATIVES] if c is not best and _fits_as_well(c, best)]
    alternatives = _distinct_functions(chosen, models_of(tied))
    members = partial(ensemble_members, ranked, chosen)
    return FitResult(chosen.data, chosen, table, alternatives, members=members)


def fit_without_search(data: Dataset) -> FitResult:
    """Fit the mean of rows that all have the same x, or the straight line through two points."""
    template, guess = shared(0), np.ones(1)
    if data.distinct == 2 and data.y[0] != data.y[1]:
        x = variable(int(np.flatnonzero(np.ptp(data.X, axis=0))[0]))  # It is the first that varies.
        template, guess = apply("add", apply("mul", shared(0), x), shared(1)), np.ones(2)
    model = rounded_model(RefittedFormula.of(template, guess, data).reweighed(), extra_length=0.0)
    return FitResult(model.data, model, (model,))


def _choose(
    ranked: Sequence[Candidate], data: Dataset, banned: Set[str]
) -> tuple[Candidate, Model]:
    """Return the first candidate that gives an allowed model, and that model."""
    for candidate in ranked:
        model = to_model(candidate, data, candidate.description_length, is_chosen=True)
        if model and _is_allowed(model, banned):
            return candidate, model
    raise InputError("No formula can be computed in these units. Rescale x or y toward 1.")


@np.errstate(all="ignore")
def to_model(
    candidate: Candidate, data: Dataset, best_length: float, is_chosen: bool = False
) -> Model | None:
    """Refit a candidate on all the rows in the user's units, and round its constants.

    The model's description length is counted from `best_length`. Except for proportions, only the
    chosen candidate updates weights that depend on the curve. The result is None if the model is
    not finite on every row.
    """
    try:
        patience = CHOSEN_PATIENCE if is_chosen else OTHER_PATIENCE
        template, values = candidate.to_formula(data.X, patience)
        if data.noise.kind == "binomial":  # Another curve's weights would be far off near 0 and 1.
            fit = RefittedFormula.at_values(template, values, data).reweighed()
        else:
            fit = RefittedFormula.of(template, values, data).with_jumps_centred()
            fit = fit.reweighed() if is_chosen else fit
    except (ArithmeticError, ValueError):  # A constant overflows or vanishes in the user's units.
        return None
    if not np.isfinite([fit.rss, *fit.values]).all():
        return None
    extra_length = candidate.description_length - best_length
    if candidate.key == RIDGE_KEY:
        model = shrunk_model(fit, values, extra_length)
    else:
        model = rounded_model(fit, extra_length)
    model = replace(model, form=candidate.key, form_nats=candidate.structure_length)
    return model if np.isfinite(model.residuals).all() else None


def _is_allowed(model: Model, banned: Set[str]) -> bool:
    """Check the final formula, since a banned abs or root, or a pole, may show only there."""
    if any(node.op in banned for node in model.tree.walk()):
        return False
    return not has_unseen_pole(model.tree, model.data)


def _fits_as_well(other: Candidate, best: Candidate) -> bool:
    """Compare the RSS too, since a far shorter formula may tie although it fits much worse."""
    is_as_close = other.rss <= ALTERNATIVE_RSS * best.rss or other.is_perfect
    return is_as_close and other.description_length <= best.description_length + ALTERNATIVE_NATS


def _pareto_front(chosen: Model, others: Iterable[Model]) -> tuple[Model, ...]:
    """Sort by size, and keep `chosen` and the models that fit better than all smaller ones."""

    def misfit(model: Model) -> float:
        return model.rss if model.chi2 is None else model.chi2

    front: list[Model] = []
    for model in sorted([chosen, *others], key=lambda m: (m.size, m is not chosen, misfit(m))):
        if model is chosen:
            front = [earlier for earlier in front if misfit(earlier) > misfit(model)]
        if model is chosen or not front or misfit(model) < misfit(front[-1]):
            front.append(model)
    return tuple(front)


def _distinct_functions(chosen: Model, others: Iterable[Model]) -> tuple[Model, ...]:
    """Return the first few models that differ from `chosen` and from each other.

    They are compared over the data's range and as far again beyond it, but not at the first x,
    where a pole may be.
    """
    data = chosen.data
    X = _latin_hypercube(data, np.linspace(0.013, 2, 50))
    atol = 5e-2 * math.sqrt(chosen.rss / len(data)) + 1e-6 * data.noise.y_spread
    kept = [chosen]
    for model in others:
        y = model.predict(X)
        if not any(np.allclose(y, m.predict(X), 1e-2, atol, equal_nan=True) for m in kept):
            kept.append(model)
        if len(kept) > MAX_ALTERNATIVES:
            break
    return tuple(kept[1:])


def _latin_hypercube(data: Dataset, fractions: np.ndarray) -> np.ndarray:
    """Return points, (points, variables), at these fractions of each variable's range."""
    low, high = data.ends
    columns = fractions[:, None].repeat(data.variables, axis=1)
    return low + (high - low) * random_stream(0).permuted(columns, axis=0)


@np.errstate(all="ignore")
def ensemble_members(ranked: Sequence[Candidate], chosen: Model) -> tuple[WeightedModel, ...]:
    """Return the plausible candidates, unrounded, with their weights and their covariances.

    The result is empty if the data are exact, or too many for all of them to have been searched, or
    if a linear model was chosen. The chosen model alone is then enough.
    """
    data, best = chosen.data, ranked[0]
    if best.is_perfect or best.key == RIDGE_KEY or len(data) > len(best.data) or chosen.dof < 1:
        return ()
    probes = _latin_hypercube(data, np.linspace(-0.5, 1.5, PROBES))
    midpoints = (data.X[1:] + data.X[:-1]) / 2
    members: list[WeightedModel] = []
    bands: list[np.ndarray] = []  # Each is (2, PROBES): a member's curve and its standard errors.
    for candidate in ranked[:MAX_TRIED]:
        weight = math.exp((best.description_length - candidate.description_length) / TEMPERATURE)
        if weight < MIN_WEIGHT or len(members) == MAX_MEMBERS:
            break
        with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
            template, values = candidate.to_formula(data.X)
            if data.noise.kind == "binomial":
                data = candidate.data  # It has these rows, with the weights of its own curve.
            if data.original is not None:  # The working values have moved since the search.
                values = RefittedFormula.of(template, values, data).values
            y, jacobian = evaluate_with_jacobian(template, data.X, values)
            rss = float(np.sum(((y - data.y) * data.noise.weights) ** 2))
            variance = data.noise.variance(rss, len(values))
            unit_factor = Covariance.of(jacobian.T * data.noise.weights).factor
            member = WeightedModel(template, values, unit_factor * math.sqrt(variance), weight)
            band = np.array(member.at(probes))
            is_new = all((np.abs(band - old) > DUPLICATE_ERRORS * old[1]).any() for old in bands)
            if not (is_new and math.isfinite(rss) and np.isfinite(member.factor).all()):
                continue
            # A steep step between two rows has errors there that only its linearisation makes.
            if members and np.nanmax(member.at(midpoints)[1]) > MAX_ERROR * np.ptp(data.y):
                continue
            if not has_unseen_pole(with_numbers(template, values), data):
                fit = LinearFit(data, y, jacobian * data.noise.weights[:, None] @ unit_factor)
                members.append(_widened(member, fit, variance, chosen.dof_of_variance))
                bands.append(band)
    return tuple(members)


def _widened(member: WeightedModel, fit: LinearFit, variance: float, dof: float) -> WeightedModel:
    """Widen a member's covariance to allow for errors that may be correlated or unequal."""
    if fit.data.subjects is not None and fit.basis.size:
        factor = Subjects(fit.data, fit.basis).factor(fit.columns[:, -1]) / math.sqrt(variance)
        return member._replace(factor=member.factor @ factor)
    if fit.data.noise.is_stated or fit.dof < MIN_DOF or not fit.basis.size:
        return member
    factor = member.factor @ ErrorPosterior([fit]).widening(0, variance, dof)
    return member._replace(factor=factor) if np.isfinite(factor).all() else member
