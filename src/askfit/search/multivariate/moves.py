"""What a fitted nest leaves unexplained, and how a change at each of its nodes would tell.

Moves that add a term or a factor. Each screens many candidates, and proposes the best.

Moves that need no screening. Each gives None where it does not apply.
"""

import math
import random
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.fitting import fit_nest
from askfit.search.multivariate.compiled.layout import (
    EXP,
    LOG_LOSS,
    MAX_VARIABLES,
    ONE_PLUS,
    TERM,
    Goal,
)
from askfit.search.multivariate.compiled.program import best_column, orthonormalise
from askfit.search.multivariate.dictionary import Bends, Dictionary, Powers
from askfit.search.multivariate.expressions import NO_POWERS, OUTSIDE, Nest

SCREEN_COST, PRODUCT_COST = 4000, 0.1  # in the budget's units: of a call, and of one product


class Outlook:
    """If `relaxed`, candidates get no credit for what other exponents could explain."""

    def __init__(self, nest: Nest, goal: Goal, relaxed: bool) -> None:
        self.nest, self.holders, kinds = nest, nests.holders(nest), nest["kind"].tolist()
        self.terms = [place for place, kind in enumerate(kinds) if kind == TERM]
        self.factors = [place for place, kind in enumerate(kinds) if kind != TERM]
        loose = nests.copied(nest)
        if relaxed and len(nest) * len(goal.logs) < len(goal.target) / 2:
            everything = (1 << len(goal.logs)) - 1 & ~goal.zeroed
            loose["free"] |= [everything if kind == TERM else kind != EXP for kind in kinds]
        fit = fit_nest(loose, goal[:], 0, np.inf)
        values, slopes = fit.trace
        columns = np.vstack([fit.jacobian, (goal.target - values[-1]) * goal.weights])
        self.basis = columns[: orthonormalise(columns) + 1]
        # (nodes + 1, rows): the weighted loss's slope by each term, and by each factor's sum
        self._slopes = slopes[fit.marks[:, 0]] * goal.weights
        self._values = values[[fit.marks[i, int(kind != TERM)] for i, kind in enumerate(kinds)]]
        self.spent = 40_000 + fit.cost + PRODUCT_COST * columns.size * len(columns)

    def by_sum(self, holder: int) -> np.ndarray:
        """(rows,) the effect of adding 1 to the sum in this factor, or to the outer one."""
        return self._slopes[holder]

    def by_term(self, place: int) -> np.ndarray:
        """(rows,) the effect of adding a term to itself."""
        return self._slopes[place] * self._values[place]

    def factor_values(self, place: int, power: float, odd: bool) -> np.ndarray:
        """(rows,) a factor's function, to this power."""
        values = self._values[place]
        return np.abs(values) ** power * (np.sign(values) if odd else 1)

    def best(self, candidates: np.ndarray, carrier: np.ndarray) -> tuple[int, float, float]:
        """See `best_column`."""
        self.spent += SCREEN_COST + PRODUCT_COST * candidates.size * (len(self.basis) + 8)
        found: tuple[int, float, float] = best_column(candidates, carrier, self.basis)
        return found


# What is drawn from these, in proportion to how often it stands there.
KINDS = [layout.SIN, layout.COS] * 13 + [EXP] * 10 + [layout.EXP_MINUS_ONE] * 4
KINDS += [layout.TANH, layout.LOG] * 3 + [layout.LOG, layout.ASIN, layout.ASIN, layout.ATAN]
POWERS = [1, 1, 1, -1, -1, -1, 0.5, -0.5, -0.5, 2, -2]
# Each kind, with the order and the weight of the first correction in f(u)/u, or in cos(u).
SERIES = [(layout.SIN, 2, -1 / 6), (layout.TANH, 2, -1 / 3), (layout.ATAN, 2, -1 / 3)]
SERIES += [(layout.ASIN, 2, 1 / 6), (layout.COS, 2, -1 / 2), (layout.EXP_MINUS_ONE, 1, 1 / 2)]
BLOCKS = [1, 1, 2, 4]  # of candidates to screen. A short look keeps the moves varied


class _Law(NamedTuple):
    """A power law that a screening chose."""

    gain: float
    weight: float
    exponents: np.ndarray
    values: np.ndarray | float  # (rows,)


class Grower:
    """Proposes richer nests. A move gives None where no candidate explains anything."""

    def __init__(self, dictionary: Dictionary, rng: random.Random, loss: int) -> None:
        self.dictionary, self.rng, self.loss = dictionary, rng, loss
        self.kinds = [kind for kind in KINDS if kind in dictionary.kinds] or [ONE_PLUS]

    def new_term(self, view: Outlook) -> Nest | None:
        """In any sum. It may be a variation on a term that is there, and share its factors."""
        rng, nest = self.rng, view.nest
        holder = OUTSIDE if rng.random() < 0.3 else rng.choice([OUTSIDE, *view.factors])
        carrier, new = view.by_sum(holder), nests.term(1)
        if rng.random() < 0.65:
            like = rng.choice([place for place in view.terms if view.holders[place] == holder])
            new = nests.term(1, nest[like]["exponents"].round() + 0.0)
            carrier = carrier * self.dictionary.with_values(new["exponents"]).values[0]
            shared = [place for place in view.factors if view.holders[place] == like]
            for place in shared if rng.random() < 0.5 else ():
                carrier = carrier * view.factor_values(place, *nest[["value", "odd"]][place].item())
                new = nests.inserted(new, 0, nests.part_at(nest, place))
        whole = self._completed(view, carrier, new, is_small=self.loss == LOG_LOSS)
        return None if whole is None else nests.inserted(nest, holder, whole)

    def new_correction(self, view: Outlook) -> Nest | None:
        """A term times (1 + a new term) to some power."""
        place, power = self.rng.choice(view.terms), self.rng.choice(POWERS)
        new = self._completed(view, view.by_term(place), nests.term(1 / power), is_small=True)
        if new is None:
            return None
        return nests.inserted(view.nest, place, nests.factor(ONE_PLUS, power, new))

    def new_factor(self, view: Outlook) -> Nest | None:
        """A term times a function of a power law."""
        rng = self.rng
        place = 0 if rng.random() < 0.4 else rng.choice(view.terms)
        kind, carrier = (
            ONE_PLUS if rng.random() < 0.35 else rng.choice(self.kinds),
            view.by_term(place),
        )
        if kind == EXP:  # to first order, it adds its argument times the term
            law = self._best_law(view, carrier)
            new = nests.factor(EXP, 1, nests.term(law.weight, law.exponents))
            return nests.inserted(view.nest, place, new) if law.gain else None
        # The new term is screened as it would be, or else by its log, which finds its power too.
        is_outer = view.holders[place] == OUTSIDE
        by_log = rng.random() < (0.4 if self.loss != LOG_LOSS else 1 if is_outer else 0.5)
        bends, index, gain, weight = self._best_bend(view, carrier, kind, by_log)
        if not gain:
            return None
        power = 1.0
        if by_log:
            is_root = abs(weight) < 0.7 and kind == ONE_PLUS
            power = math.copysign(0.5 if is_root else min(max(round(abs(weight)), 1), 4), weight)
        grown = nests.inserted(view.nest, place, bends.as_factor(index, power))
        keeps_size = np.exp(-power * bends.logs[index].sum() / len(carrier))
        grown[place]["value"] *= keeps_size if by_log or weight > 0 else -keeps_size
        return grown

    def new_series(self, view: Outlook) -> Nest | None:
        """A term times f(u)/u, such as tanh(u)/u. For small u that is a slight correction."""
        rng, place = self.rng, self.rng.choice(view.terms)
        law, power = self._best_law(view, view.by_term(place)), rng.choice([1, 1, 1, -1, -1, 2, -2])
        fitting = [
            (kind, order, law.weight / (slope * power))
            for kind, order, slope in SERIES
            if kind in self.kinds and (order == 1 or law.weight * slope * power > 0)
        ]
        if not law.gain or not fitting:
            return None
        kind, order, size = rng.choice(fitting)
        inner = nests.term(size ** (1 / order) if order > 1 else size, law.exponents / order)
        grown = nests.inserted(view.nest, place, nests.factor(kind, power, inner))
        if kind != layout.COS:
            grown[place]["value"] /= inner[0]["value"] ** power
            grown[place]["exponents"] -= power * inner[0]["exponents"]
            grown[place]["odd"] ^= inner[0]["odd"] * (power % 2)
        return grown

    def best_of(self, view: Outlook, powers: Powers) -> Nest | None:
        """With the best of these power laws added to the outer sum."""
        index, gain, weight = view.best(powers.values, view.by_sum(OUTSIDE))
        new = nests.term(weight, powers.exponents[index])
        return nests.inserted(view.nest, OUTSIDE, new) if gain else None

    def _completed(
        self, view: Outlook, carrier: np.ndarray, new: Nest, is_small: bool
    ) -> Nest | None:
        """The term `new` times the best power law, and at times a function too.

        `carrier` is its effect so far. If `is_small`, a large one may be scaled down to start with.
        """
        rng = self.rng
        if view.factors and rng.random() < 0.12:  # a function that the nest has elsewhere
            place = rng.choice(view.factors)
            again = nests.copied(nests.part_at(view.nest, place))
            power = 1 if again[0]["kind"] == EXP or rng.random() < 0.6 else rng.choice(POWERS)
            again[0]["value"], again[0]["odd"], again[0]["free"] = power, power % 2 == 1, 0
            carrier = carrier * view.factor_values(place, power, power % 2 == 1)
            new = nests.inserted(new, 0, again)
        if rng.random() < 0.35:
            is_wave = layout.COS in self.kinds and rng.random() < 0.4
            kind = layout.COS if is_wave else rng.choice(self.kinds)
            # The function and the power law are chosen in turns.
            law = self._best_law(view, carrier) if rng.random() < 0.4 else _Law(0, 0, NO_POWERS, 1)
            for _ in range(rng.choice([1, 2])):
                bends, index, *_ = self._best_bend(view, carrier * law.values, kind, by_log=False)
                law = self._best_law(view, carrier * bends.values[index])
            carrier = carrier * bends.values[index]
            new = nests.inserted(new, 0, bends.as_factor(index, 1))
        else:
            law = self._best_law(view, carrier)
        if not law.gain:
            return None
        weight, head = law.weight, new[0]
        if is_small and rng.random() < 0.5:
            weight /= max(abs(weight) * float(np.abs(carrier * law.values).max()) / 0.9, 1)
        head["exponents"] += law.exponents
        head["value"], head["odd"] = head["value"] * weight, nests.implied_signs(head["exponents"])
        return new

    def _best_law(self, view: Outlook, carrier: np.ndarray) -> _Law:
        """The best of a few blocks, and then better ones a step or two away."""
        dictionary, best = self.dictionary, _Law(0.0, 0.0, NO_POWERS, 1.0)
        blocks = [dictionary.powers() for _ in range(self.rng.choice(BLOCKS) - 1)]
        blocks.append(dictionary.steps(double=False) if blocks else dictionary.powers())
        for powers in blocks:
            index, gain, weight = view.best(powers.values, carrier)
            if gain > best.gain:
                best = _Law(gain, weight, powers.exponents[index], powers.values[index])
        for turn in range(self.rng.choice([0, 1, 2, 3])):
            steps = dictionary.steps(double=turn == 1)
            index, gain, weight = view.best(steps.values, carrier * best.values)
            if gain > 1.001 * best.gain:
                exponents = best.exponents + steps.exponents[index]
                best = _Law(gain, weight, exponents, best.values * steps.values[index])
        return best

    def _best_bend(
        self, view: Outlook, carrier: np.ndarray, kind: int, by_log: bool
    ) -> tuple[Bends, int, float, float]:
        """Its block and its index there, its gain, and its weight."""
        dictionary, rng = self.dictionary, self.rng
        blocks = [dictionary.bends(kind) for _ in range(rng.choice(BLOCKS))]
        if rng.random() < 0.1:  # of the power laws that the nest has
            blocks.append(dictionary.bends_like(kind, view.nest["exponents"][view.terms].round()))
        found = [(b, *view.best(b.logs if by_log else b.values, carrier)) for b in blocks]
        return max(found, key=lambda one: one[2])


def drop_part(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """Without a term or a factor."""
    return nests.without(nest, rng.randrange(len(nest)))


def change_factor(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """With another function, another power, or a sign that does or does not count."""
    if not len(factors := nest["kind"].nonzero()[0]):
        return None
    nest, place, draw = nests.copied(nest), int(rng.choice(factors.tolist())), rng.random()
    node = nest[place]
    if draw < 0.15:
        node["odd"] ^= 1
        return nest
    if draw < 0.55:
        node["kind"] = ONE_PLUS if rng.random() < 0.2 else rng.choice(KINDS)
        node["value"] = np.sign(node["value"]) if rng.random() < 0.5 else node["value"]
    else:
        power, inside = rng.choice(POWERS), nests.part_at(nest, place)
        if node["kind"] == ONE_PLUS and rng.random() < 0.6:  # the same to first order
            inside["value"][inside["depth"] == node["depth"] + 1] *= node["value"] / power
        node["value"] = power
    node["value"] = 1 if node["kind"] == EXP else round(2 * node["value"]) / 2 or 1
    node["odd"], node["free"] = node["value"] % 2 == 1, 0
    return nest


def change_term(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """With other signs or other exponents."""
    nest, draw, variables = nests.copied(nest), rng.random(), len(goal.logs)
    node = nest[rng.choice((nest["kind"] == TERM).nonzero()[0].tolist())]
    if draw < 0.25:
        node["value"] *= -1
    elif draw < 0.5 and goal.signed:
        node["odd"] = nests.implied_signs(node["exponents"].round())
        node["odd"] ^= rng.randrange(2) << rng.randrange(variables)
        node["value"] *= rng.choice([1, -1])
    elif draw < 0.8:
        size = rng.choice([1, 1, 1, 2])
        for variable in rng.choices(range(variables), k=rng.choice([1, 2])):
            node["exponents"][variable] += rng.choice([size, -size])
            node["odd"] ^= size % 2 << variable
    else:
        nest["exponents"] = nest["exponents"].round() + 0.0
        nest["free"][nest["kind"] == TERM] = 0
    return nest


def factor_out(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """a + b + c as a*(1 + b/a + c/a), whose bracket can then take a power."""
    outer = (nest["depth"] == 0).nonzero()[0].tolist()
    place = rng.choice(outer)
    rest = nests.without(nest, place)
    if rest is None or len(first := nests.part_at(nest, place)) > 1:
        return None
    is_outer, head = rest["depth"] == 0, first[0]
    rest["value"][is_outer] /= head["value"]
    rest["exponents"][is_outer] -= head["exponents"]
    rest["odd"][is_outer] ^= head["odd"]
    rest["free"][is_outer] |= head["free"]
    return nests.inserted(first, 0, nests.factor(ONE_PLUS, 1, rest))


def power_to_exponential(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """x**e as exp(e*x), or as exp(-e/x), which has the same slope where x is 1."""
    places, variables = nest["exponents"].nonzero()
    if not len(places):
        return None
    exponents = nest["exponents"][places, variables]
    (choice,) = rng.choices(range(len(places)), (exponents**2).tolist())
    place, variable, order = places[choice], variables[choice], rng.choice([1, 1, -1, -1, 2])
    inner = nests.term(exponents[choice] / order, order * np.eye(MAX_VARIABLES)[variable])
    grown = nests.inserted(nest, place, nests.factor(EXP, 1, inner))
    node = grown[place]
    node["value"] *= np.exp(-inner[0]["value"])
    node["exponents"][variable] = 0
    node["odd"], node["free"] = (node[key] & ~(1 << variable) for key in ("odd", "free"))
    return grown
