"""From the search's ranking to the chosen model, the table around it, and its rivals."""

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.poles import has_unseen_pole
from askfit.engine.finish.polish import Polished
from askfit.engine.finish.tidy import tidy_model
from askfit.engine.finish.units import in_user_units
from askfit.engine.model import Model
from askfit.engine.result import FitResult
from askfit.engine.search.scoring import Candidate, best_of_each_size
from askfit.engine.several.judge import Verdict
from askfit.engine.several.spelling.shortest import spelled
from askfit.errors import InputError
from askfit.expr.tree import Node, apply, number, shared, variable, with_shared
from askfit.seeds import random_stream

TIE_NATS = 2.5  # a rival within this is at least a twelfth as probable as the chosen formula
RIVAL_RSS = 1.5  # and its residual sum of squares is at most this many times as large
MOST_RIVALS = 3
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
    close = [c for c in ranked[: 4 * MOST_RIVALS] if c is not best and _fits_as_well(c, best)]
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
    model = tidy_model(Polished.of(template, np.ones(1 + sloped), data).reweighed(), nats=0.0)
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
        polished = Polished.of(*start, data).with_jumps_centred()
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
        if len(kept) > MOST_RIVALS:
            break
    return tuple(kept[1:])
