"""Functions of y that may be simpler than y is, such as 1/y for 1/(a + b + c).

Where y is a power law times a curve in one variable, the search in one variable finds the curve.

It has a library of shapes, such as peaks and sigmoids, that would take this search many moves.

The search in one frame: climb after climb, each toward another target or under another loss.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property, partial
from itertools import chain, count, cycle, product
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import ROUNDING
from askfit.errors import InputError
from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import fitting as refining
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.fitting import fit_nest
from askfit.search.multivariate.compiled.layout import (
    BRACKET,
    EXP,
    EXP_MINUS_ONE,
    NAMES,
    ONE_PLUS,
    Goal,
)
from askfit.search.multivariate.dictionary import COLUMN_COST, Dictionary, sparse_sum
from askfit.search.multivariate.expressions import Frame, Nest, mean_log, under_asinh, under_log
from askfit.search.multivariate.local_search import Climb
from askfit.search.multivariate.scoring import Judge, Verdict
from askfit.search.univariate.forms import Factor, Form
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import Searcher

WIDEST_LOG = 300.0  # exp of more than this leaves no room to compute in


class Target(NamedTuple):
    """What a nest is fitted to, in units of its own, and how to get y from such a nest."""

    values: np.ndarray  # (rows,)
    undone: Callable[[Nest], Nest]


@np.errstate(all="ignore")
def targets_for(
    y: np.ndarray, frame: Frame, signs: np.ndarray, kinds: list[int]
) -> dict[str, Target]:
    """By name, those that these y and these kinds of factor allow.

    `signs` are the variables': (variables, rows).
    """
    z, found = y / frame.y_unit, {"y": Target(y / frame.y_unit, lambda nest: nest)}

    def offer(name: str, values: np.ndarray, kind: int, power: float, outer: Nest) -> None:
        if kind in kinds and np.isfinite(values).all():
            unit = math.exp(mean_log(values))
            found[name] = Target(values / unit, partial(_wrapped, unit, kind, power, outer))

    offer("1/y", 1 / z, layout.BRACKET, -1, nests.term(1))
    if (side := _sign_of(z, signs)) is not None:
        offer("y**2", z**2, layout.BRACKET, 0.5, side)
        offer("1/y**2", z**-2, layout.BRACKET, -0.5, side)
        offer("log", np.log(np.abs(z)), layout.EXP, 1, side)
    in_units, largest = nests.term(1 / frame.y_unit), np.abs(y).max()
    if largest < WIDEST_LOG and np.ptp(y) > 0.01:
        offer("exp", np.exp(y), layout.LOG, 1, in_units)
    if 0.3 < largest <= math.pi / 2:
        offer("sin", np.sin(y), layout.ASIN, 1, in_units)
        offer("tan", np.tan(y), layout.ATAN, 1, in_units)
    if 0.3 < largest <= math.pi and y.min() >= 0:
        offer("cos", np.cos(y), layout.ACOS, 1, in_units)
    return found


def _wrapped(unit: float, kind: int, power: float, outer: Nest, nest: Nest) -> Nest:
    inner = nests.copied(nest)
    inner["value"][inner["depth"] == 0] *= unit
    return nests.inserted(outer, 0, nests.factor(kind, power, inner))


def _sign_of(y: np.ndarray, signs: np.ndarray) -> Nest | None:
    """A term that is y's sign, if a product of the variables' signs is."""
    products = np.sign(y)[None]
    for sign in signs:
        products = np.concatenate([products, products * np.where(sign < 0, -1, 1)])
    agree = np.flatnonzero(np.abs(products.sum(axis=1)) == np.count_nonzero(y))
    if not len(agree):
        return None
    return nests.term(math.copysign(1, products[agree[0]].sum()), odd=int(agree[0]))


STRETCH = 1.02  # of a variable, to see its exponent
STEADY = 0.04  # an exponent that varies less from row to row is that of a power law
EFFORT, COST = 0.12, 0.25e9  # of that search, and in this one's units
ROWS, OFFERED = 100, 4
KINDS = {name: kind for kind, name in layout.NAMES.items()} | {"group": BRACKET}
NO_NEST_HAS = {"min", "max", "step"}


def bent_variable(best: Verdict) -> tuple[int, np.ndarray] | None:
    """The one variable in which the best nest is no power law, and the others' exponents."""
    X, frame, exponents, bent = best.data.X, best.frame, nests.NO_POWERS.copy(), []
    y = best.at(X)[0]
    for variable, column in enumerate(frame.columns):
        stretched = np.where(np.arange(X.shape[1]) == column, STRETCH * X, X)
        local = np.log(best.at(stretched)[0] / y)[y != 0] / np.log(STRETCH)
        low, usual, high = (
            np.quantile(np.nan_to_num(local, nan=1e9), [0.2, 0.5, 0.8]) if len(local) else (0, 0, 0)
        )
        if high - low > STEADY:
            bent.append(variable)
        else:
            near = round(2 * usual) / 2
            exponents[variable] = near if abs(usual - near) < STEADY else usual
    return (bent[0], exponents) if len(bent) == 1 and not frame.origins.any() else None


def nests_along(
    best: Verdict, variable: int, exponents: np.ndarray, seed: int, banned: Set[str]
) -> Iterator[Nest]:
    """That power law, times each of the best curves in this variable."""
    data, frame, law = best.data.thinned(ROWS), best.frame, nests.term(1, exponents)
    law["free"] = nests.BITS @ (exponents % 0.5 != 0)
    carrier = best._replace(nest=law).at(data.X)[0]
    y, weights = data.y / carrier, np.abs(data.noise.weights * carrier)
    known = np.isfinite(y * weights) & (weights > 0)
    x, y, weights = data.X[known, frame.columns[variable]], y[known], weights[known]
    sigma = ROUNDING * np.abs(y * weights).max(initial=0) / weights  # as weights only
    if len(np.unique(x)) < 4 or not np.isfinite(sigma + 1 / sigma).all():
        return
    curve = Dataset.of(x, y, sigma)
    searcher = Searcher(curve.ends, load_proposer(), None, EFFORT, seed, {*banned, *NO_NEST_HAS})
    try:
        ranked = searcher.search(curve)
    except InputError:
        return
    usable = [one for one in ranked if "logsq" not in one.key and not one.scaling.origins.any()]
    for found in usable[:OFFERED]:
        unit = float(np.exp(frame.centres[variable]) / found.scaling.x_units[0])
        nest = _as_nest(found.form, variable, unit)
        outer = nest["depth"] == 0
        nest["value"][outer] *= found.scaling.y_unit
        nest["exponents"][outer] += exponents
        nest["odd"][outer] |= law["odd"]
        nest["free"][outer] |= law["free"]
        yield nest


def _as_nest(form: Form, variable: int, unit: float) -> Nest:
    """`unit` is this search's unit of x, in those of the form."""
    terms = []
    for factors, weight in form:
        power = sum(factor.power for factor in factors if not factor.inner)
        exponents = power * np.eye(layout.MAX_VARIABLES)[variable]
        term = nests.term((1 if weight is None else weight) * unit**power, exponents)
        for factor in filter(lambda factor: factor.inner, factors):
            term = nests.inserted(
                term, 0, _as_factor(factor, _as_nest(factor.inner, variable, unit))
            )
            term[0]["value"] *= (-1) ** factor.power if factor.kind == "rise" else 1
        terms.append(term)
    return nests.joined(terms)


def _as_factor(factor: Factor, inner: Nest) -> Nest:
    def times(weight: float, kind: int, power: float) -> Nest:
        return nests.inserted(nests.term(weight), 0, nests.factor(kind, power, inner))

    match factor.kind:
        case "gauss":
            return nests.factor(EXP, 1, times(-factor.power, BRACKET, 2))
        case "logistic":
            return nests.factor(ONE_PLUS, -factor.power, times(1, EXP, 1))
        case "lorentz":
            return nests.factor(ONE_PLUS, -factor.power, times(1, BRACKET, 2))
        case "rise":
            return nests.factor(layout.EXP_MINUS_ONE, factor.power, inner)
        case "abs" | "sqrt" | "pow":
            degree = {"abs": 1, "sqrt": 0.5}.get(factor.kind, factor.parameter or 1)
            size = nests.factor(BRACKET, degree * factor.power, inner)
            size[0]["odd"], size[0]["free"] = 0, factor.kind == "pow"
            return size
    return nests.factor(KINDS[factor.kind], factor.power, inner)


CLIMBING_ROWS = 96  # the judges see them all
MIN_EVIDENCE = 6  # rows; a climb takes up to three times as many
PATIENCE, PATIENCE_GROWTH = 40, 0.6  # idle moves in the first climb; the power by which they grow
MAX_TERMS = (3, 4, 4, 5, 6, 8, 14)  # of a climb. Short nests are quick, and most laws are short
ALONG_AT = (9, 15, 30)  # the turns at which the search in one variable is asked
JUDGED = 2  # of each climb's best
PROGRESS_NATS = 3.0
LONG_NEST = 9  # constants. If so many are best, the data are clean and the law is still missing
ALIKE_SCORE = 3.5  # standard errors by which neighbouring residuals must be alike to show that too
AFTER_PERFECT = 0.04  # of the idle budget for each node, to look for a shorter perfect nest


class Plan(NamedTuple):
    """What one climb is fitted to."""

    target: str
    loss: str  # "log", "noise" for the best judge's weights, "equal", or a key of ASINH_SCALES


# Of the target, and of its power law. Below 1/scale, a miss counts as it is.
ASINH_SCALES = {"tight": 1.0, "loose": 0.2}
LOG, ON_BEST = Plan("y", "log"), Plan("y", "best")
PLANS = [LOG, Plan("y", "tight"), Plan("1/y", "tight"), LOG, Plan("y**2", "loose"), ON_BEST]
PLANS += [Plan("y", "equal"), LOG, Plan("y", "loose"), Plan("1/y**2", "loose"), Plan("y", "noise")]
PLANS += [Plan("other", "log"), LOG, Plan("1/y", "loose"), Plan("log", "equal"), ON_BEST]
FIRST_LOOKS = [Plan("log", "equal"), *(Plan(name, "log") for name in ("exp", "sin", "cos"))]
DEGREES, MAX_COLUMNS = (2, 3, 4), 70  # of the full polynomials that it starts from
PLAIN_FACTOR = 0.15  # from a whole number: the exponent of a variable that may be a factor of all


class Budget(NamedTuple):
    """In nominal nanoseconds."""

    idle: float  # it ends when so much has brought no progress,
    most: float  # unless the law is plainly still missing


class Search:
    """`tables` are the same rows under each kind of noise that they may have."""

    def __init__(
        self, tables: Sequence[Dataset], frame: Frame, seed: int, banned: Set[str]
    ) -> None:
        self.judges = [Judge(data, frame) for data in tables]
        kinds = [kind for kind, name in NAMES.items() if name not in banned]
        kinds += [ONE_PLUS, BRACKET, *[EXP_MINUS_ONE] * (EXP in kinds)]
        self.frame, self.rng, self.moves = frame, random.Random(seed), 0
        self._rows = np.sort(self.rng.sample(range(len(tables[0])), len(tables[0]))[:CLIMBING_ROWS])
        X, y = tables[0].X[self._rows], tables[0].y[self._rows]
        self._plain = frame.goal(X, y, np.ones(len(y)))
        self._targets = targets_for(tables[0].y, frame, self.judges[0].goal.signs, kinds)
        self._dictionary = Dictionary(self._plain, frame.centres, kinds, seed)
        self._on_all_rows = Dictionary(self.judges[0].goal, frame.centres, kinds, seed + 1)
        self._climbed, self._banned = 0.0, banned
        self._looked_along: set[tuple[float, ...]] = set()
        self._promise: dict[str, float] = {}  # the least nats reached toward each target

    @property
    def spent(self) -> float:
        """So far, in the budget's units."""
        on_candidates = self._dictionary.spent + self._on_all_rows.spent
        return self._climbed + on_candidates + sum(judge.spent for judge in self.judges)

    @property
    def leader(self) -> Judge:
        """The judge whose noise gives the shortest description."""
        return min(self.judges, key=lambda judge: judge.best.nats if judge.best else math.inf)

    def hear(self, nest: Nest) -> float:
        """Show a nest for y to the judges. Returns the least nats that any gave it."""
        nats = min((v.nats for j in self.judges if (v := j.hear(nest))), default=math.inf)
        (leader := self.leader).hear_and_prune(nest)
        for judge in self.judges:
            if leader.best and leader.best.key not in judge.verdicts:
                judge.hear(leader.best.nest)
        return nats

    def run(self, budget: Budget, report: Callable[[float], None], only_best: bool = False) -> None:
        """Until a fit is perfect or the budget ends. `report` is told the share that is spent."""
        if not only_best:
            self._start()
        progress_at, least, limit = 0.0, math.inf, budget.most
        plans = cycle([ON_BEST]) if only_best else chain(PLANS[:3], FIRST_LOOKS, cycle(PLANS))
        for turn, plan in zip(count(1), plans):
            if not (best := self.leader.best):
                return
            if best.nats < least - PROGRESS_NATS:
                progress_at, least = self.spent, best.nats
            is_missing = self._is_missing(best)
            if turn in ALONG_AT and not only_best and (is_missing or not best.is_perfect):
                self._look_along(best)
            if self._is_solved(best) and not (is_missing and _loose(best)):
                if len(best.nest) == 1:
                    return
                doubts = len(best.nest) - 1 + 4 * _loose(best)
                limit = min(budget.most, progress_at + doubts * AFTER_PERFECT * budget.idle)
                plan = ON_BEST if turn % 2 else plan
            elif is_missing and plan == ON_BEST and not only_best and self.rng.random() < 0.7:
                continue
            end = limit if is_missing else min(limit, progress_at + budget.idle)
            if self.spent >= end:
                return
            report(self.spent / end)
            self._climb(plan, PATIENCE * max(turn - len(FIRST_LOOKS), 1) ** PATIENCE_GROWTH, limit)

    def _look_along(self, best: Verdict) -> None:
        """Once for each way of reading the best nest as a power law times a curve."""
        bent = bent_variable(best) if len(self.frame.columns) > 1 else None
        if bent and (key := (bent[0], *bent[1].round(2))) not in self._looked_along:
            self._looked_along.add(key)
            self._climbed += COST
            for nest in nests_along(best, *bent, self.rng.getrandbits(32), self._banned):
                self.hear(nest)

    def _is_missing(self, best: Verdict) -> bool:
        """Whether the best nest plainly only approximates a law. It may even do so perfectly."""
        if best.is_perfect or best.n_free >= LONG_NEST:
            return best.n_free >= LONG_NEST or _loose(best) > 2
        # Noise is unlike from one row to its nearest neighbour.
        misses = (best.data.y - best.at(best.data.X)[0]) * best.data.noise.weights
        signs, nearest = np.sign(misses - np.median(misses)), self._nearest
        return bool(signs @ signs[nearest] > ALIKE_SCORE * math.sqrt(1.6 * len(signs)))

    @cached_property
    def _nearest(self) -> np.ndarray:
        """(rows,) each one's nearest neighbour, by rank in each variable."""
        ranks = self.judges[0].data.X[:, self.frame.columns].argsort(axis=0).argsort(axis=0)
        squares = (ranks**2).sum(axis=1) - 2.0 * ranks @ ranks.T
        np.fill_diagonal(squares, np.inf)
        return squares.argmin(axis=1)

    def _is_solved(self, best: Verdict) -> bool:
        """Under equal errors, a fit can be perfect and still miss the smallest y by far."""
        if len(best.data) - best.n_free < 3:
            return False
        return best.is_perfect and (
            best.data.noise.has_sigmas or len(self.judges) == 1 or self._fits_small(best)
        )

    def _fits_small(self, best: Verdict) -> bool:
        sizes = np.abs(best.data.y)
        misses = np.abs(best.at(best.data.X)[0] - best.data.y)
        return bool((misses <= 1e-7 * np.maximum(sizes, 1e-3 * np.median(sizes))).all())

    def _start(self) -> None:
        """A constant, a power law for each target, and sparse polynomials."""
        self.hear(nests.term(float(np.mean(self._targets["y"].values)) or 1.0))
        for name, target in self._targets.items():
            if self.leader.best and self._is_solved(self.leader.best):
                return
            climb = Climb(under_log(self._goal(target)), self._dictionary, 20, self.rng)
            climb.offer(self._power_law(climb.goal), refining.RELAXED)
            self._finish(climb, name)
        for name in ("y", "1/y", "y**2", "1/y**2", "log", "exp"):
            if name in self._targets and not (self.leader.best and self.leader.best.is_perfect):
                self._start_polynomial(name)

    def _start_polynomial(self, name: str) -> None:
        """Also times the variables that are plain factors, as x is in x/(a**2 + a*b + b**2)."""
        dictionary, target = self._on_all_rows, self._targets[name].values
        rows, variables = len(target), len(self.frame.columns)
        goal = dictionary.goal._replace(target=target, sides=np.sign(target))
        exponents = self._power_law(under_log(goal))["exponents"][0]
        near = exponents.round()
        factors = near * (np.abs(exponents - near) < PLAIN_FACTOR) * (np.abs(near) <= 2)
        fitting = [n for n in DEGREES if math.comb(variables + n, n) <= min(rows / 2, MAX_COLUMNS)]
        all_weights = [1 / np.maximum(np.abs(target), 0.1 * np.median(np.abs(target)) + 1e-200)]
        all_weights += [np.full(rows, 1 / np.abs(target).max())] * (name in ("y", "log"))
        for weights in all_weights:
            climb = Climb(goal._replace(weights=weights), dictionary, rows / 2, self.rng)
            for degree, base in product(
                {*fitting[:1], *fitting[-1:]}, {(0.0,) * len(near), (*factors,)}
            ):
                powers = dictionary.with_values(dictionary.polynomial(degree).exponents + base)
                climb.spent += COLUMN_COST * len(powers.values)
                if (nest := sparse_sum(powers, target, weights, MAX_TERMS[-1])) is not None:
                    climb.offer(nest, refining.AS_IT_IS, 0)
            if name == "y":
                climb.add_greedily(dictionary.polynomial(3))
            self._finish(climb, name)

    def _climb(self, plan: Plan, patience: float, limit: float) -> None:
        name = self._other_target() if plan.target == "other" else plan.target
        evidence = MIN_EVIDENCE * 3 ** self.rng.random()
        if name not in self._targets:
            return
        if plan == ON_BEST:
            climb, patience = self._from_best(), patience / 3
        else:
            goal = self._under(plan.loss, self._targets[name])
            climb = Climb(goal, self._dictionary, evidence, self.rng, self.rng.choice(MAX_TERMS))
            law = self._power_law(under_log(self._goal(self._targets[name])))
            climb.offer(nests.copied(law), refining.AS_IT_IS, 0)
            climb.offer(law, refining.RELAXED)
            if plan.loss in ("equal", "noise"):
                climb.add_greedily(self._dictionary.polynomial(2))
        left = limit - self.spent
        for _ in climb.moving(patience):
            if climb.spent > left:
                break
        self._finish(climb, name)

    def _from_best(self) -> Climb:
        """On all the rows and by the judge's own weights, so that small terms can show."""
        judge = self.leader
        evidence = len(judge.data) ** self.rng.uniform(0.6, 0.95)
        climb = Climb(judge.goal, self._on_all_rows, evidence, self.rng)
        by_size = {v.n_free: v for v in sorted(judge.verdicts.values(), key=lambda v: -v.nats)}
        for verdict in by_size.values():
            climb.offer(nests.copied(verdict.nest), refining.AS_IT_IS, 0)
        if climb.is_exact:  # only a shorter one is worth having, so go on from those
            shortest = nests.count_terms(climb.best()[0].nest)
            climb.pool = {size: kept for size, kept in climb.pool.items() if size <= shortest}
            climb.is_exact = False
        return climb

    def _finish(self, climb: Climb, name: str) -> None:
        self._climbed, self.moves = self._climbed + climb.spent, self.moves + climb.moves
        ranked = climb.best()
        for member in ranked[:JUDGED]:
            nats = self.hear(self._targets[name].undone(member.nest))
            self._promise[name] = min(nats, self._promise.get(name, math.inf))

    def _other_target(self) -> str:
        """Mostly the one that has done best, of those that have no turn of their own."""
        others = [name for name in ("exp", "sin", "cos", "tan") if name in self._promise]
        if others and self.rng.random() < 0.3:
            return self.rng.choice(others)
        return min(others, key=self._promise.__getitem__, default="")

    def _goal(self, target: Target) -> Goal:
        values = target.values[self._rows]
        return self._plain._replace(target=values, sides=np.sign(values))

    def _under(self, loss: str, target: Target) -> Goal:
        goal = self._goal(target)
        if loss == "log":
            return under_log(goal)
        if loss == "noise":
            return goal._replace(weights=self.leader.goal.weights[self._rows])
        if loss == "equal":
            return goal._replace(weights=goal.weights / (np.abs(goal.target).max() or 1.0))
        fit = fit_nest(self._power_law(under_log(goal)), under_log(goal)[:], 0, math.inf)
        sizes = np.abs(fit.trace[0, fit.marks[-1, 0]])
        sizes = np.where((sizes > 0) & (sizes < math.inf), sizes, 1.0)
        return under_asinh(goal, ASINH_SCALES[loss] / sizes)

    def _power_law(self, goal: Goal) -> Nest:
        """The best one under this log loss, with free exponents and the best signs."""
        law, variables = nests.term(1), len(goal.logs)
        for variable, signs in enumerate(goal.signs):
            # A variable that has zeros is a factor if the target is zero with it.
            is_factor = not goal.sides[signs == 0].any()
            law["exponents"][0, variable] = is_factor and (signs == 0).any()
            law["free"] |= (is_factor and variables < len(goal.target) - 1) << variable
        self._climbed += refining.refine(law, goal[:], refining.AS_IT_IS, 0.0, 1.0, 1.0)[2]
        return law


def _loose(verdict: Verdict) -> int:
    """The exponents that were not snapped."""
    return sum(free.bit_count() for free in verdict.nest["free"].tolist())
