"""Which of many columns the search is given.

One whole search in several variables, as `selection.py` drives it.
"""

import math
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES
from askfit.search.multivariate.expressions import Frame
from askfit.search.multivariate.restarts import Budget, Search
from askfit.search.multivariate.scoring import Judge, Verdict
from askfit.search.scaling import origins_to_try
from askfit.search.univariate.scoring import best_of_each_size
from askfit.seeds import derive_seed

MAX_COLUMNS = 50
TREES = 60


def columns_to_search(data: Dataset, seed: int) -> np.ndarray:
    """Those that vary, in order. Of more than the search can take, those that tell most of y.

    First come the columns that pay for themselves in a sum of simple functions, of y or of its
    log, or in products of pairs. Random trees, which assume no such shape, choose the rest.
    """
    varying = np.flatnonzero(np.ptp(data.X, axis=0))
    if len(varying) <= MAX_VARIABLES:
        return varying
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and seldom needed

    X, y = data.X[:, varying], data.y
    logs, sizes = np.column_stack([_log(x) for x in X.T]), _log(y)
    ranks = X.argsort(axis=0).argsort(axis=0) / (len(X) - 1) - 0.5
    plain = X / np.abs(X).max(axis=0)
    by_target = [_stepwise(sizes, logs, ranks), _stepwise(y / np.abs(y).max(), plain, ranks)]
    gains = np.maximum(*by_target)
    outputs = np.column_stack([y.argsort().argsort(), sizes.argsort().argsort()])
    forest = ExtraTreesRegressor(TREES, min_samples_leaf=3, random_state=seed % 2**32)
    importances = forest.fit(ranks, outputs).feature_importances_
    return np.sort(varying[np.lexsort([-importances, -gains])[:MAX_VARIABLES]])


def _log(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return np.log(np.maximum(sizes, sizes[sizes > 0].min(initial=1) / 2))


def _stepwise(target: np.ndarray, plain: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """(columns,) the nats that each gained in a forward selection by the usual BIC."""
    rows, count = plain.shape
    first, second = np.triu_indices(count)
    centred = plain - plain.mean(axis=0)
    features = [plain, ranks**2, np.sin(2 * np.pi * ranks), centred[:, first] * centred[:, second]]
    left, each = np.column_stack(features), np.tile(np.arange(count), 3)
    owners = np.column_stack([np.append(each, first), np.append(each, second)])
    prices = math.log(rows) / 2 + np.log(count) * (0.5 + (owners[:, 0] != owners[:, 1]))
    left, residual, gains = left - left.mean(axis=0), target - target.mean(), np.zeros(count)
    least = 1e-12 * (left**2).sum(axis=0) + 1e-300
    for _ in range(rows // 4):
        explained = (residual @ left) ** 2 / np.maximum((left**2).sum(axis=0), least)
        nats = -rows / 2 * np.log1p(-(explained / (residual @ residual + 1e-20)).clip(0, 1 - 1e-9))
        if (nats - prices)[best := int((nats - prices).argmax())] <= 0:
            break
        gains[owners[best]] += nats[best]
        unit = left[:, best] / np.linalg.norm(left[:, best])
        residual, left = residual - unit * (unit @ residual), left - np.outer(unit, unit @ left)
    return gains


BUDGET = Budget(idle=1.3e9, most=9e9)  # at effort 1
FEW_ROWS = 24  # fewer cannot support many nests, and get less
FAR_WIDTHS = 10  # a variable this far from zero is also searched from an origin near its values
LARGER_SAMPLES = (2000, 20_000)  # of a long table
KEPT = 12  # of each judge's best, besides the best of each size


class Hearing(NamedTuple):
    """What a search found."""

    ranked: list[Verdict]  # under the noise that was asked for, shortest description first
    promising: list[Verdict]  # under any noise. These are what is refitted
    lines: np.ndarray  # of the rows that were searched


@dataclass(frozen=True)
class SeveralSearcher:
    """`effort` multiplies its budget, and `report` is told what share of that is spent."""

    columns: np.ndarray  # of X: those to search
    ends: np.ndarray  # (2, all variables): the whole table's extremes
    knows_noise: bool = False  # otherwise it also looks for what relative errors would favour
    effort: float = 1.0
    seed: int = 0
    banned: Set[str] = frozenset()  # operators
    report: Callable[[float], None] = lambda share: None

    def search(self, data: Dataset, share: float = 1, earlier: Hearing | None = None) -> Hearing:
        """On the same rows as before it has little to add, since it tried every kind of noise."""
        is_repeat = earlier is not None and np.array_equal(earlier.lines, data.lines)
        tables = [data]
        if data.noise.kind == "equal" and not self.knows_noise and not earlier and data.y.any():
            tables.append(data.with_errors("relative", data.y))
        all_origins, judges = self._origins(), []
        size = share * self.effort * min(len(data) / FEW_ROWS, 1) ** 2 / len(all_origins)
        budget = Budget(BUDGET.idle * size, BUDGET.most * size)
        for origins in all_origins:
            search = self._begin(tables, origins, earlier.promising if earlier else [])
            if not is_repeat:
                search.run(budget, self.report)
            judges += search.judges
        hearing = _hearing(judges, data)
        if not hearing.ranked:
            raise InputError("No formula can be fitted. Rescale x, y or the sigmas toward 1.")
        return hearing

    def refit(self, earlier: Hearing, data: Dataset) -> Hearing | None:
        """The promising nests, as they are."""
        judges = {}
        for verdict in earlier.promising:
            if (key := verdict.frame.origins.tobytes()) not in judges:
                judges[key] = Judge(data, verdict.frame)
            judges[key].hear(verdict.nest)
        ranked = _hearing(list(judges.values()), data).ranked
        return earlier._replace(ranked=ranked) if ranked else None

    def extend(self, earlier: Hearing, data: Dataset) -> Hearing:
        """The best climb a little further on a larger sample, and are ranked on a larger still."""
        sample, idle = data.thinned(LARGER_SAMPLES[0]), BUDGET.idle * self.effort
        search = self._begin([sample], earlier.ranked[0].frame.origins, _best(earlier.ranked))
        search.run(Budget(idle / 2, idle), self.report, only_best=True)
        found = _hearing(search.judges, sample)
        if found.ranked and len(data) > len(sample):
            found = self.refit(found, data.thinned(LARGER_SAMPLES[1])) or found
        return found if found.ranked else earlier

    def nats(self, found: Hearing) -> float:
        """The best one's."""
        return found.ranked[0].nats

    def at(self, found: Hearing, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best one's values and slopes."""
        return found.ranked[0].at(X)

    def _origins(self) -> list[np.ndarray]:
        low, high = self.ends[:, self.columns]
        is_far = np.maximum(low, -high) > FAR_WIDTHS * (high - low)
        moved = origins_to_try(self.ends[:, self.columns])[-1] * is_far
        return [0 * moved, *[moved] * bool(moved.any())]

    def _begin(self, tables: list[Dataset], origins: np.ndarray, known: list[Verdict]) -> Search:
        known = [verdict for verdict in known if (verdict.frame.origins == origins).all()]
        frame = (
            known[0].frame if known else Frame.of(*tables[0].weighted[:2], self.columns, origins)
        )
        search = Search(tables, frame, derive_seed(self.seed, "several", len(known)), self.banned)
        for verdict in known:
            search.judges[0].hear(verdict.nest)
        if best := search.judges[0].best:
            search.hear(best.nest)
        return search


def _hearing(judges: list[Judge], data: Dataset) -> Hearing:
    own = (v for judge in judges if judge.data is data for v in judge.verdicts.values())
    promising = [v for judge in judges for v in _best(_shortest_first(judge.verdicts.values()))]
    return Hearing(_shortest_first(own), promising, data.lines)


def _shortest_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: verdict.nats)


def _best(ranked: list[Verdict]) -> list[Verdict]:
    """The first few, and the first of each size that is not much larger than the best."""
    most = ranked[0].n_free + 2 if ranked else math.inf
    by_size = [verdict for verdict in best_of_each_size(ranked) if verdict.n_free <= most]
    return list({verdict.key: verdict for verdict in [*ranked[:KEPT], *by_size]}.values())
