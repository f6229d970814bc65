"""From the search's ranking to the chosen model, the table around it, and its rivals.

Ranking a search's candidates again, allowing for errors that drift.

The search takes the errors to be independent, so it would describe a drift by adding waves. Here
each leading candidate may instead describe its residuals as correlated noise.

The formulas that a search leaves plausible. A band that allows for them all is an honest one.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import MIN_RELATIVE
from askfit.errors import InputError
from askfit.expr.program import evaluate_with_jacobian
from askfit.expr.tree import Node, apply, number, shared, variable, with_shared
from askfit.fit.intervals.curve import WeightedModel
from askfit.fit.intervals.posterior import ErrorPosterior, LinearFit
from askfit.fit.intervals.uncertainty import MIN_DOF
from askfit.fit.model import Model
from askfit.fit.outliers import VERY_SMOOTH, Residuals
from askfit.fit.postprocessing.poles import has_unseen_pole
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.rounding import tidy_model
from askfit.fit.result import FitResult
from askfit.search.multivariate.scoring import Verdict
from askfit.search.multivariate.simplification import spelled
from askfit.search.univariate.scoring import Candidate, best_of_each_size
from askfit.search.univariate.units import in_user_units
from askfit.seeds import random_stream
from askfit.solve.covariance import Covariance

TIE_NATS = 2.5  # a rival within this is at least a twelfth as probable as the chosen formula
RIVAL_RSS = 1.5  # and its residual sum of squares is at most this many times as large
MAX_RIVALS = 3
SPELLINGS, OTHER_SPELLINGS = 20, 2  # tried in vain for the chosen nest, and for each other one
SHORTER_IN_TABLE, LONGER_IN_TABLE = 4, 2  # the most, by their number of constants

Found = Candidate | Verdict  # by the search in one variable, and by that in several


def finish_search(
    ranked: Sequence[Found], data: Dataset, banned: Set[str] = frozenset()
) -> FitResult:
    """`ranked` has the shortest description first. The result has no notes yet."""
    best, chosen = choose(ranked, data, banned)
    data = chosen.data
    sizes = best_of_each_size(ranked)
    shorter = [c for c in sizes if c.n_free < best.n_free][-SHORTER_IN_TABLE:]
    longer = [c for c in sizes if c.n_free > best.n_free and c.rss < best.rss]
    others = shorter + ([] if best.is_perfect else longer[:LONGER_IN_TABLE])
    table = _improving(chosen, _finished(others, data, best, banned))
    close = [c for c in ranked[: 4 * MAX_RIVALS] if c is not best and _fits_as_well(c, best)]
    return FitResult(data, chosen, table, _different(chosen, _finished(close, data, best, banned)))


def _fits_as_well(other: Found, best: Found) -> bool:
    """A far shorter formula may tie in description length, although it fits much worse."""
    is_as_close = other.rss <= RIVAL_RSS * best.rss or other.is_perfect
    return is_as_close and other.nats <= best.nats + TIE_NATS


@np.errstate(all="ignore")
def without_unseen_poles(ranked: Sequence[Found], data: Dataset) -> Sequence[Found]:
    """Return the ranking from its first candidate that has no pole which the data do not show."""
    for place, found in enumerate(ranked):
        with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
            template, values = written(found, data.X, patience=0)
            tree = with_shared(template, dict(enumerate(map(number, values))))
            if found.is_perfect or not has_unseen_pole(tree, data):
                return ranked[place:]
    return ranked


def fit_without_search(data: Dataset) -> FitResult:
    """The mean at a single x, or the line through two points."""
    sloped = data.distinct == 2 and data.y[0] != data.y[1]
    x = variable(int(np.ptp(data.X, axis=0).astype(bool).argmax()))
    template = apply("add", apply("mul", shared(0), x), shared(1)) if sloped else shared(0)
    model = tidy_model(
        RefittedFormula.of(template, np.ones(1 + sloped), data).reweighed(), nats=0.0
    )
    return FitResult(model.data, model, (model,))


def choose(ranked: Sequence[Found], data: Dataset, banned: Set[str]) -> tuple[Found, Model]:
    """The first candidate that can be finished, and its model."""
    for candidate in ranked:
        model = finish(candidate, data, candidate.nats, reweigh=True)
        if model and _is_allowed(model, banned):
            return candidate, model
    raise InputError("No formula can be computed in these units. Rescale x or y toward 1.")


@np.errstate(all="ignore")
def finish(
    candidate: Found, data: Dataset, best_nats: float, reweigh: bool = False
) -> Model | None:
    """Refitted on all the rows, in their own units. None if it has no value at some of them."""
    try:
        start = written(candidate, data.X, SPELLINGS if reweigh else OTHER_SPELLINGS)
        polished = RefittedFormula.of(*start, data).with_jumps_centred()
        polished = polished.reweighed() if reweigh else polished
    except (ArithmeticError, ValueError):  # a constant overflows, or vanishes, in these units
        return None
    if not np.isfinite([polished.rss, *polished.values]).all():
        return None
    model = tidy_model(polished, candidate.nats - best_nats)
    model = replace(model, form=candidate.key, form_nats=candidate.form_nats)
    return model if np.isfinite(model.residuals).all() else None


def _finished(
    candidates: list[Found], data: Dataset, best: Found, banned: Set[str]
) -> Iterator[Model]:
    models = (finish(candidate, data, best.nats) for candidate in candidates)
    return (model for model in models if model and _is_allowed(model, banned))


def _is_allowed(model: Model, banned: Set[str]) -> bool:
    """A need for a banned abs or root, or a pole among the data, may show only in the end."""
    if any(node.op in banned for node in model.tree.walk()):
        return False
    return not has_unseen_pole(model.tree, model.data)


def written(found: Found, X: np.ndarray, patience: int) -> tuple[Node, np.ndarray]:
    """A tree with shared constants in the user's units, and their values. See `spelled`."""
    return spelled(found, X, patience) if isinstance(found, Verdict) else in_user_units(found, X)


def _improving(chosen: Model, others: Iterable[Model]) -> tuple[Model, ...]:
    """From simple to accurate: each fits better than those before it."""

    def misfit(model: Model) -> float:
        return model.rss if model.chi2 is None else model.chi2

    table: list[Model] = []
    for row in sorted([chosen, *others], key=lambda m: (m.size, m is not chosen, misfit(m))):
        if row is chosen:
            table = [earlier for earlier in table if misfit(earlier) > misfit(row)]
        if row is chosen or not table or misfit(row) < misfit(table[-1]):
            table.append(row)
    return tuple(table)


def _different(chosen: Model, others: Iterable[Model]) -> tuple[Model, ...]:
    """The first few that are other functions, on the data's range and as far again beyond it."""
    data = chosen.data
    # It starts off the first x, where a pole may be.
    shares = np.linspace(0.013, 2, 50)[:, None].repeat(data.variables, axis=1)
    around = data.X.min(axis=0) + np.ptp(data.X, axis=0) * random_stream(0).permuted(shares, axis=0)
    close = 5e-2 * math.sqrt(chosen.rss / len(data)) + 1e-6 * data.noise.y_spread
    kept = [chosen]
    for model in others:
        curve = model.predict(around)
        if not any(
            np.allclose(curve, m.predict(around), 1e-2, close, equal_nan=True) for m in kept
        ):
            kept.append(model)
        if len(kept) > MAX_RIVALS:
            break
    return tuple(kept[1:])


# Correlation costs this much if the leader's own residuals show it, and more if they do not: its
# further terms may well be real then.
SHOWN_NATS, UNSHOWN_NATS = 2.0, 10.0
MIN_ROWS = 12
MAX_FAR_BELOW = 0.05  # Errors do not explain a curve that is far below this fraction of the rows.
LEADERS, SHORT_NATS = 16, 10  # Each constant counts this much more when short forms are picked.


@np.errstate(all="ignore")
def allowing_for_correlation(ranked: Sequence[Found], data: Dataset) -> Sequence[Found]:
    """Return the ranking, in which correlated errors may have shortened some descriptions."""
    leader = ranked[0]
    if data.noise.is_stated or leader.is_perfect or len(data) < MIN_ROWS:
        return ranked
    data = data[np.isin(data.lines, leader.data.lines)]
    gains = {id(leader): correlation_evidence(leader.at, data)}
    if gains[id(leader)] == -math.inf:
        return ranked
    cost = SHOWN_NATS if gains[id(leader)] > SHOWN_NATS else UNSHOWN_NATS

    def shortened(found: Found) -> float:
        return found.nats - max(gains.get(id(found), 0) - cost, 0)

    shorter = [found for found in best_of_each_size(ranked) if found.n_free < leader.n_free]
    gains |= {id(found): correlation_evidence(found.at, data) for found in shorter}
    if all(shortened(found) == found.nats for found in [leader, *shorter]):
        return ranked
    short = sorted(ranked, key=lambda found: found.nats + SHORT_NATS * found.n_free)[:LEADERS]
    for found in [*ranked[:LEADERS], *short]:
        if id(found) not in gains:
            gains[id(found)] = correlation_evidence(found.at, data)
    return sorted((found._replace(nats=shortened(found)) for found in ranked), key=lambda f: f.nats)


def correlation_evidence(
    at: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], data: Dataset
) -> float:
    """Return the log Bayes factor for correlated errors. Smooth residuals are no errors at all.

    `at` gives a fit's values and its Jacobian at X.
    """
    curve, jacobian = at(data.X)
    is_far_below = np.abs(curve) < MIN_RELATIVE * np.abs(data.y)  # Such rows are weighted by y.
    if data.noise.kind == "relative" and is_far_below.mean() > MAX_FAR_BELOW:
        return -math.inf
    # Weights from y, or from a better curve, would give away the values that are to be explained.
    # A poor curve's own weights describe the rows worse, and the evidence must pay for that.
    given, data = data, data.with_errors(data.noise.kind, curve)
    cost = max(_independent_nats(data, curve) - _independent_nats(given, curve), 0)
    weighted = jacobian * data.noise.weights[:, None]
    fit = LinearFit(data, curve, weighted @ Covariance.of(weighted.T).factor)
    if fit.dof < 2 or not np.isfinite(curve).all():
        return -math.inf
    if Residuals.of(data, np.ones(len(data), bool), curve, jacobian).are_systematic(VERY_SMOOTH):
        return -math.inf
    return float(np.nan_to_num(ErrorPosterior([fit], varies_weights=False).log_bayes_factor - cost))


def _independent_nats(data: Dataset, curve: np.ndarray) -> float:
    weights = data.noise.weights
    rss = np.sum(((data.y - curve) * weights) ** 2)
    return float(len(data) * np.log(rss) / 2 - np.log(weights).sum())


TEMPERATURE = 1.5  # description length is too sure of itself. This is set on validation tables
MIN_WEIGHT = 0.003  # of the best one's
MAX_TRIED, MAX_MEMBERS = 60, 30
SAME = 0.1  # standard errors. Curves and bands that agree so well everywhere are one function's
MAX_ERROR = 3  # It is a multiple of the range of y.
PROBES = 24


@np.errstate(all="ignore")
def plausible_members(ranked: Sequence[Found], chosen: Model) -> tuple[WeightedModel, ...]:
    """Each as it was before tidying. None if the data are exact, or many: `chosen` then will do."""
    data = chosen.data
    if ranked[0].is_perfect or len(data) > len(ranked[0].data) or chosen.dof < 1:
        return ()
    low, high = data.ends
    shares = np.linspace(-0.5, 1.5, PROBES)[:, None].repeat(data.variables, axis=1)
    probes = low + (high - low) * random_stream(0).permuted(shares, axis=0)
    between = (data.X[1:] + data.X[:-1]) / 2
    members: list[WeightedModel] = []
    seen: list[np.ndarray] = []
    for found in ranked[:MAX_TRIED]:
        weight = math.exp((ranked[0].nats - found.nats) / TEMPERATURE)
        if weight < MIN_WEIGHT or len(members) == MAX_MEMBERS:
            break
        with suppress(ArithmeticError, ValueError):  # a constant overflows in the user's units
            template, values = written(found, data.X, patience=0)
            y, slopes = evaluate_with_jacobian(template, data.X, values)
            rss = float(np.sum(((y - data.y) * data.noise.weights) ** 2))
            variance = data.noise.variance(rss, len(values))
            unit_factor = Covariance.of(slopes.T * data.noise.weights).factor
            member = WeightedModel(
                template, values, factor := unit_factor * math.sqrt(variance), weight
            )
            band = np.array(member.at(probes))
            is_known = any(not (np.abs(band - other) > SAME * other[1]).any() for other in seen)
            if is_known or not (math.isfinite(rss) and np.isfinite(factor).all()):
                continue
            # A steep step between two rows has errors there that only its linearisation makes.
            if members and np.nanmax(member.at(between)[1]) > MAX_ERROR * np.ptp(data.y):
                continue
            if not has_unseen_pole(
                with_shared(template, dict(enumerate(map(number, values)))), data
            ):
                fit = LinearFit(data, y, slopes * data.noise.weights[:, None] @ unit_factor)
                members.append(_widened(member, fit, variance, chosen.dof_of_variance))
                seen.append(band)
    return tuple(members)


def _widened(member: WeightedModel, fit: LinearFit, variance: float, dof: float) -> WeightedModel:
    if fit.data.noise.is_stated or fit.dof < MIN_DOF or not fit.basis.size:
        return member
    factor = member.factor @ ErrorPosterior([fit]).widening(0, variance, dof)
    return member._replace(factor=factor) if np.isfinite(factor).all() else member
