"""The entry point of the multivariate search.

`columns_to_search` screens a wide table down to the columns that the search can take.
`MultivariateSearcher` sets the budget, runs one `RestartSearch` for each choice of origins, and
merges their candidates into one ranking.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.search.interface import (
    LARGER_SAMPLES,
    NO_FIT_MESSAGE,
    Ranking,
    SearchConfig,
    best_of_each_size,
    origins_to_try,
    shortest_first,
)
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES
from askfit.search.multivariate.expressions import LogScaler
from askfit.search.multivariate.restarts import Budget, RestartSearch
from askfit.search.multivariate.scoring import ExpressionCandidate, Scorer
from askfit.seeds import derive_seed

SCREENING_ROWS, SCREENING_TREES = 2000, 60
BUDGET = Budget(without_progress=1.3e9, total=6e9)  # This is the budget at an effort of 1.
FEW_ROWS = 24  # Fewer rows cannot support many expressions, and get a smaller budget.
FAR_WIDTHS = 10  # A variable this many widths from zero is also searched from a nearby origin.
MAX_REFITTED = 12  # So many of each scorer's best are carried over, besides the best of each size.


@dataclass(frozen=True)
class ExpressionRanking(Ranking[ExpressionCandidate]):
    """A ranking under the error model that was asked for, with what a later call builds on."""

    promising: list[ExpressionCandidate]  # These did well under any error model, and are refitted.
    lines: np.ndarray  # (rows,) the line numbers of the rows that were searched


@dataclass(frozen=True)
class MultivariateSearcher:
    """The search in two or more variables, with the methods that error-model selection calls."""

    config: SearchConfig
    ends: np.ndarray  # (2, all columns) the whole table's extremes
    columns: np.ndarray  # (variables,) the columns of X to search
    # Unless the user has stated the error model, relative errors are scored beside equal ones.
    has_stated_errors: bool = False

    def search(
        self, data: Dataset, share: float = 1, earlier: ExpressionRanking | None = None
    ) -> ExpressionRanking:
        """Search with this fraction of the budget, beginning with any `earlier` candidates.

        If `earlier` is from the same rows, its candidates are only refitted. That search tried both
        equal and relative errors, so another would add little.
        """
        is_repeat = earlier is not None and np.array_equal(earlier.lines, data.lines)
        tables = [data]
        if data.noise.kind == "equal" and not (self.has_stated_errors or earlier) and data.y.any():
            tables.append(data.with_errors("relative", data.y))
        all_origins, scorers = self._origins(), []
        size = share * self.config.effort * min(len(data) / FEW_ROWS, 1) ** 2 / len(all_origins)
        budget = Budget(BUDGET.without_progress * size, BUDGET.total * size)
        for origins in all_origins:
            search = self._new_search(tables, origins, earlier.promising if earlier else [])
            if not is_repeat:
                search.run(budget)
                search.score_shorter()
            scorers += search.scorers
        ranking = _merge(scorers, data)
        if not ranking.candidates:
            raise InputError(NO_FIT_MESSAGE)
        return ranking

    def refit(self, earlier: ExpressionRanking, data: Dataset) -> ExpressionRanking | None:
        """Refit the promising candidates to `data`, starting from their current constants.

        The result is None if no fit is finite.
        """
        scorers = {}
        for candidate in earlier.promising:
            if (key := candidate.scaler.origins.tobytes()) not in scorers:
                scorers[key] = Scorer(data, candidate.scaler)
            scorers[key].score(candidate.expression)
        candidates = _merge(list(scorers.values()), data).candidates
        return replace(earlier, candidates=candidates) if candidates else None

    def extend(self, earlier: ExpressionRanking, data: Dataset) -> ExpressionRanking:
        """Search on from the best candidates on a larger sample, and rank on a larger one still."""
        sample, origins = data.thinned(LARGER_SAMPLES[0]), earlier.best.scaler.origins
        total = BUDGET.without_progress * self.config.effort
        search = self._new_search([sample], origins, _most_promising(earlier.candidates))
        search.run(Budget(without_progress=total / 2, total=total), only_best=True)
        search.score_shorter()
        ranking = _merge(search.scorers, sample)
        if ranking.candidates and len(data) > len(sample):
            ranking = self.refit(ranking, data.thinned(LARGER_SAMPLES[1])) or ranking
        return ranking if ranking.candidates else earlier

    def nats(self, ranking: ExpressionRanking) -> float:
        """Return the best candidate's description length, with y in the user's units."""
        return ranking.best.description_length

    def at(self, ranking: ExpressionRanking, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best candidate's values, (rows,), and its Jacobian, (rows, constants)."""
        return ranking.best.at(X)

    def _origins(self) -> list[np.ndarray]:
        """Return zeros, and also round origins for the variables that lie far from zero, if any."""
        low, high = self.ends[:, self.columns]
        is_far = np.maximum(low, -high) > FAR_WIDTHS * (high - low)
        shifted = origins_to_try(self.ends[:, self.columns])[-1] * is_far
        return [0 * shifted, shifted] if shifted.any() else [0 * shifted]

    def _new_search(
        self, tables: list[Dataset], origins: np.ndarray, earlier: list[ExpressionCandidate]
    ) -> RestartSearch:
        """Set up a search from these origins, which knows the earlier candidates that have them."""
        earlier = [c for c in earlier if (c.scaler.origins == origins).all()]
        X, y = tables[0].X, tables[0].y
        scaler = earlier[0].scaler if earlier else LogScaler.of(X, y, self.columns, origins)
        seed = derive_seed(self.config.seed, "several", len(earlier))
        search = RestartSearch(tables, scaler, replace(self.config, seed=seed))
        for candidate in earlier:
            search.scorers[0].score(candidate.expression)
        if best := search.scorers[0].best:
            search.score(best.expression)
        return search


def _merge(scorers: list[Scorer], data: Dataset) -> ExpressionRanking:
    """Rank the candidates of the scorers of `data`, and collect the promising ones of them all."""
    ranked = shortest_first(c for s in scorers if s.data is data for c in s.candidates.values())
    promising = [c for s in scorers for c in _most_promising(shortest_first(s.candidates.values()))]
    return ExpressionRanking(ranked, promising, data.lines)


def _most_promising(ranked: list[ExpressionCandidate]) -> list[ExpressionCandidate]:
    """Pick the first few, and the best of each size that is not much larger than the first."""
    max_size = ranked[0].n_free + 2 if ranked else math.inf
    by_size = [candidate for candidate in best_of_each_size(ranked) if candidate.n_free <= max_size]
    return list({c.key: c for c in [*ranked[:MAX_REFITTED], *by_size]}.values())


def columns_to_search(data: Dataset, seed: int) -> np.ndarray:
    """Return the indices of the columns that vary, or of the MAX_VARIABLES most informative ones.

    First come the columns that forward selection picks for y or for its log. The rest are chosen by
    their importance in extremely randomised trees, which assume no shape.
    """
    data = data.thinned(SCREENING_ROWS)
    varying = np.flatnonzero(np.ptp(data.X, axis=0))
    if len(varying) <= MAX_VARIABLES:
        return varying
    from sklearn.ensemble import ExtraTreesRegressor  # It is slow to import, and seldom needed.

    X, y = data.X[:, varying], data.y
    log_X, log_y = np.column_stack([_log_abs(x) for x in X.T]), _log_abs(y)
    ranks = X.argsort(axis=0).argsort(axis=0) / (len(X) - 1) - 0.5
    linear_gains = _selection_gains(y / np.abs(y).max(), X / np.abs(X).max(axis=0), ranks)
    gains = np.maximum(_selection_gains(log_y, log_X, ranks), linear_gains)
    y_ranks = np.column_stack([y.argsort().argsort(), log_y.argsort().argsort()])
    forest = ExtraTreesRegressor(SCREENING_TREES, min_samples_leaf=3, random_state=seed % 2**32)
    importances = forest.fit(ranks, y_ranks).feature_importances_
    return np.sort(varying[np.lexsort([-importances, -gains])[:MAX_VARIABLES]])


def _log_abs(values: np.ndarray) -> np.ndarray:
    """Return log|values|, with a small positive number in place of any zero."""
    sizes = np.abs(values)
    return np.log(np.maximum(sizes, sizes[sizes > 0].min(initial=1) / 2))


def _selection_gains(target: np.ndarray, X: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return the nats, (columns,), that each column gains in a forward selection by BIC.

    The features are each column, a parabola and a sine of its rank, and the products of pairs of
    columns. `X` and `ranks` are (rows, columns), and the ranks run from -0.5 to 0.5.
    """
    rows, count = X.shape
    first, second = np.triu_indices(count)
    centred = X - X.mean(axis=0)
    blocks = [X, ranks**2, np.sin(2 * np.pi * ranks), centred[:, first] * centred[:, second]]
    features, each = np.column_stack(blocks), np.tile(np.arange(count), 3)
    sources = np.column_stack([np.append(each, first), np.append(each, second)])  # (features, 2)
    costs = math.log(rows) / 2 + np.log(count) * (0.5 + (sources[:, 0] != sources[:, 1]))
    features, residual = features - features.mean(axis=0), target - target.mean()
    gains, floor = np.zeros(count), 1e-12 * (features**2).sum(axis=0) + 1e-300
    for _ in range(rows // 4):
        explained = (residual @ features) ** 2 / np.maximum((features**2).sum(axis=0), floor)
        fractions = (explained / (residual @ residual + 1e-20)).clip(0, 1 - 1e-9)
        savings = -rows / 2 * np.log1p(-fractions)
        if (savings - costs)[best := int((savings - costs).argmax())] <= 0:
            break
        gains[sources[best]] += savings[best]
        unit = features[:, best] / np.linalg.norm(features[:, best])
        residual = residual - unit * (unit @ residual)
        features = features - np.outer(unit, unit @ features)
    return gains
