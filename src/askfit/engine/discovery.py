"""From a table to ranked candidates, and from those to a few finished formulas."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from askfit.engine.estimate import Estimate
from askfit.engine.formula import Formula
from askfit.engine.frame import Candidate, Frame, origins
from askfit.engine.points import Points
from askfit.engine.proportional import has_proportional_errors, with_proportional_sigmas
from askfit.engine.proposer import Proposer
from askfit.engine.search import THRIFT, Search
from askfit.engine.units import in_user_units
from askfit.errors import InputError
from askfit.expr.tree import X, apply, shared

BUDGET = 0.9e9  # at effort 1 and 30 points, in the units of `Separable.cost`
# The search sees the first of these many points. Its best go on to each larger number in turn.
SIZES = (256, 2000, 20_000)
CARRIED = 24
TIE_NATS = 2.5  # a rival within this is at least a twelfth as probable as the chosen formula
MOST_ROWS, MOST_RIVALS, LONGER_ROWS = 7, 3, 2


@dataclass(frozen=True)
class Findings:
    points: Points = field(compare=False)  # with the sigmas that were used
    chosen: Formula
    candidates: tuple[Formula, ...]  # from simple to accurate; holds `chosen`
    rivals: tuple[Formula, ...] = ()  # as good as `chosen`, but different functions
    error_share: float | None = None  # of y, if the errors were found to be proportional to it
    notes: tuple[str, ...] = ()


def rank_forms(
    points: Points, proposer: Proposer, effort: float = 1.0, seed: int = 0, network: bool = True
) -> list[Candidate]:
    """Every form tried, shortest description first. Needs two distinct x."""
    sample, zeros = points.thinned(SIZES[0]), origins(points.x)
    # More points make each fit dearer, and very few cannot support many forms.
    size = math.sqrt(max(len(sample) / 30, 1)) * min(len(sample) / 16, 1) ** 2
    budget = effort * BUDGET * size / math.sqrt(len(zeros))
    ranked: list[Candidate] = []
    for origin in zeros:
        search = Search(frame := Frame(sample, origin, proposer), seed)
        seen = frame.points.x, frame.points.y
        search.run(proposer.log_chances(*seen) if network else proposer.log_shares, budget)
        for fewer, more in pairwise(SIZES):
            if len(points) > fewer:
                search = _carry_on(search, Frame(points.thinned(more), origin, proposer), budget)
        ranked += search.found.values()
    return sorted(ranked, key=lambda candidate: candidate.nats)


def _carry_on(earlier: Search, frame: Frame, budget: float) -> Search:
    ranked = sorted(earlier.found.values(), key=lambda candidate: candidate.nats)
    search = Search(frame, 0)
    search.adopt([*ranked[:CARRIED], *_best_of_each_size(ranked)])
    for thrift in THRIFT:
        if frame.spent < budget / 2 and not search.perfect:
            search.climb(thrift, budget / 2)
    search.prune()
    return search


def _best_of_each_size(ranked: list[Candidate]) -> list[Candidate]:
    best = {candidate.free: candidate for candidate in reversed(ranked)}
    return [best[size] for size in sorted(best)]


@np.errstate(all="ignore")
def finish(candidate: Candidate, points: Points, best_nats: float) -> Formula | None:
    """Refitted on all the points, in their own units. None if it has no value at some of them."""
    try:
        estimate = Estimate.polished(*in_user_units(candidate, points.x), points)
    except (ArithmeticError, ValueError):  # a constant overflows, or vanishes, in these units
        return None
    if not np.isfinite([estimate.error, *estimate.values]).all():
        return None
    formula = Formula.tidily(estimate, candidate.nats - best_nats)
    return formula if np.isfinite(formula(points.x)).all() else None


def choose(ranked: list[Candidate], points: Points) -> tuple[Candidate, Formula]:
    for candidate in ranked:
        if formula := finish(candidate, points, candidate.nats):
            return candidate, formula
    raise InputError("No formula can be computed in these units. Rescale x or y toward 1.")


def discover_formulas(
    points: Points, proposer: Proposer, effort: float, seed: int, network: bool = True
) -> Findings:
    if points.distinct == 1 or len(points) == 2:
        return _without_search(points)
    ranked, share = rank_forms(points, proposer, effort, seed, network), None
    if has_proportional_errors(points, ranked):
        ranked = rank_forms(points.proportional(), proposer, effort / 2, seed, network)
        best, first = choose(ranked, points.proportional())
        points, share = with_proportional_sigmas(points, first(points.x), best.free)
    best, chosen = choose(ranked, points)
    rows = [chosen]
    for candidate in _table_rows(ranked, best):
        if formula := finish(candidate, points, best.nats):
            rows.append(formula)
    table: list[Formula] = []
    for row in sorted(rows, key=lambda row: (len(row.constants), row is not chosen, _misfit(row))):
        if row is chosen:
            table = [earlier for earlier in table if _misfit(earlier) > _misfit(row)]
        if row is chosen or not table or _misfit(row) < _misfit(table[-1]):
            table.append(row)
    return Findings(points, chosen, tuple(table), _rivals(ranked, best, chosen, points), share)


def _without_search(points: Points) -> Findings:
    """The mean at a single x, or the line through two points."""
    sloped = points.distinct == 2 and points.y[0] != points.y[1]
    template = apply("add", apply("mul", shared(1), X), shared(0)) if sloped else shared(0)
    formula = Formula.tidily(Estimate.polished(template, np.ones(1 + sloped), points), 0.0)
    return Findings(points, formula, (formula,))


def _misfit(formula: Formula) -> float:
    return formula.rss if formula.chi2 is None else formula.chi2


def _table_rows(ranked: list[Candidate], best: Candidate) -> list[Candidate]:
    sizes = _best_of_each_size(ranked)
    longer = [
        c for c in sizes if c.free > best.free and c.error < best.error and not best.is_perfect
    ]
    shorter = [c for c in sizes if c.free < best.free]
    return shorter[LONGER_ROWS + 1 - MOST_ROWS :] + longer[:LONGER_ROWS]


@np.errstate(all="ignore")
def _rivals(
    ranked: list[Candidate], best: Candidate, chosen: Formula, points: Points
) -> tuple[Formula, ...]:
    around = points.x[0] + np.ptp(points.x) * np.linspace(0.013, 2, 50)
    kept = [chosen]
    for candidate in ranked[: 4 * MOST_RIVALS]:
        if candidate is best or candidate.nats > best.nats + TIE_NATS or len(kept) > MOST_RIVALS:
            continue
        if formula := finish(candidate, points, best.nats):
            close = 1e-2 * math.sqrt(chosen.rss / len(points)) + 1e-6 * points.y_unit
            if not any(np.allclose(formula(around), f(around), 1e-3, close, True) for f in kept):
                kept.append(formula)
    return tuple(kept[1:])
