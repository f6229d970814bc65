"""The moves of the multivariate local search. Each proposes an edited copy of an expression.

The moves of `Grower` add a term or a factor. They are guided by a `Linearization` of the fitted
expression, which predicts without a fit how much each entry of the dictionary would lower the RSS.
The mutations at the end of the module are blind random edits. A move returns None where it does not
apply, or where no entry explains anything. The caller fits what a move proposes.

The probabilities in the moves are tuning values, which set how often each variant is tried.
"""

import math
import random
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.fitting import best_column, fit_expression, orthonormalise
from askfit.search.multivariate.compiled.layout import EXP, LOG_LOSS, ONE_PLUS, TERM, Objective
from askfit.search.multivariate.dictionary import Dictionary, Factors, PowerLaws
from askfit.search.multivariate.expressions import NO_POWERS, ROOT, Expression

# This much of the budget is charged for a linearization, a screening, and one multiplication.
LINEARIZATION_COST, SCREENING_COST, PRODUCT_COST = 40_000, 4000, 0.1
# Functions and powers are drawn from these lists, so each is as likely as it is frequent here.
KINDS = [layout.SIN, layout.COS] * 13 + [EXP] * 10 + [layout.EXP_MINUS_ONE] * 4
KINDS += [layout.TANH, layout.LOG] * 3 + [layout.LOG, layout.ASIN, layout.ASIN, layout.ATAN]
POWERS = [1, 1, 1, -1, -1, -1, 0.5, -0.5, -0.5, 2, -2]
BLOCK_COUNTS = [1, 1, 2, 4]  # So many blocks are screened. Screening few keeps the moves varied.
# Each (kind, order, coefficient) says that f(u)/u, or cos(u), is near 1 + coefficient * u**order.
SERIES = [(layout.SIN, 2, -1 / 6), (layout.TANH, 2, -1 / 3), (layout.ATAN, 2, -1 / 3)]
SERIES += [(layout.ASIN, 2, 1 / 6), (layout.COS, 2, -1 / 2), (layout.EXP_MINUS_ONE, 1, 1 / 2)]


class Linearization:
    """A fitted expression's residuals, and their first-order response to a change at each node."""

    def __init__(self, expression: Expression, objective: Objective, relaxed: bool) -> None:
        """If `relaxed`, an entry gets no credit for what a change of exponents could explain."""
        self.expression, self.parents = expression, expressions.parents(expression)
        kinds, variables = expression["kind"].tolist(), len(objective.logs)
        self.terms = [index for index, kind in enumerate(kinds) if kind == TERM]
        self.factors = [index for index, kind in enumerate(kinds) if kind != TERM]
        freed = expressions.copy(expression)
        if relaxed and len(expression) * variables < len(objective.target) / 2:
            never_zero = (1 << variables) - 1 & ~objective.zero_bits
            freed["free"] |= [never_zero if kind == TERM else kind != EXP for kind in kinds]
        fit = fit_expression(freed, objective[:], 0, np.inf)
        values, derivatives = fit.trace
        columns = np.vstack([fit.jacobian, (objective.target - values[-1]) * objective.weights])
        self.basis = columns[: orthonormalise(columns) + 1]
        # (nodes + 1, rows) the weighted prediction's derivative by each term, by each factor's
        # inner sum, and last by the outer sum
        self._derivatives = derivatives[fit.outputs[:, 0]] * objective.weights
        self._values = values[[fit.outputs[i, int(kind != TERM)] for i, kind in enumerate(kinds)]]
        self.spent = LINEARIZATION_COST + fit.cost + PRODUCT_COST * columns.size * len(columns)

    def effect_of_adding(self, parent: int) -> np.ndarray:
        """Return the effect, (rows,), of adding 1 to this factor's inner sum, or to ROOT's."""
        return self._derivatives[parent]

    def effect_of_scaling(self, index: int) -> np.ndarray:
        """Return the effect, (rows,), of a relative change in the term at `index`."""
        return self._derivatives[index] * self._values[index]

    def factor_values(self, index: int, power: float, odd: bool) -> np.ndarray:
        """Return the values, (rows,), that the factor at `index` would have with this power."""
        values = self._values[index]
        return np.abs(values) ** power * (np.sign(values) if odd else 1)

    def screen(self, entries: np.ndarray, effect: np.ndarray) -> tuple[int, float, float]:
        """Return the index, fall in RSS and weight of the best of `entries`, (entries, rows).

        Each entry changes the prediction by its values times `effect`, (rows,).
        """
        self.spent += SCREENING_COST + PRODUCT_COST * entries.size * (len(self.basis) + 8)
        return best_column(entries, effect, self.basis)


class _PowerLaw(NamedTuple):
    """The power law that a screening chose. The defaults stand for none."""

    gain: float = 0.0  # The RSS is predicted to fall by this much.
    weight: float = 0.0
    exponents: np.ndarray = NO_POWERS
    values: np.ndarray | float = 1.0  # (rows,) without the weight


class Grower:
    """The moves that add to an expression what the dictionary says would lower the RSS most."""

    def __init__(self, dictionary: Dictionary, rng: random.Random, loss: int) -> None:
        self.dictionary, self.rng, self.loss = dictionary, rng, loss
        self.kinds = [kind for kind in KINDS if kind in dictionary.kinds] or [ONE_PLUS]

    def add_term(self, linear: Linearization) -> Expression | None:
        """Add a term to any sum. It may be a variation on a sibling, and share its factors."""
        rng, expression = self.rng, linear.expression
        parent = ROOT if rng.random() < 0.3 else rng.choice([ROOT, *linear.factors])
        effect, new = linear.effect_of_adding(parent), expressions.term(1)
        if rng.random() < 0.65:
            sibling = rng.choice([i for i in linear.terms if linear.parents[i] == parent])
            new = expressions.term(1, expression[sibling]["exponents"].round() + 0.0)
            effect = effect * self.dictionary.evaluate(new["exponents"]).values[0]
            its_factors = [i for i in linear.factors if linear.parents[i] == sibling]
            for index in its_factors if rng.random() < 0.5 else ():
                power, odd = expression[["value", "odd"]][index].item()
                effect = effect * linear.factor_values(index, power, odd)
                new = expressions.insert(new, 0, expressions.subtree(expression, index))
        term = self._complete_term(linear, effect, new, may_shrink=self.loss == LOG_LOSS)
        return None if term is None else expressions.insert(expression, parent, term)

    def add_correction(self, linear: Linearization) -> Expression | None:
        """Multiply a term by (1 + a new term) to some power."""
        index, power = self.rng.choice(linear.terms), self.rng.choice(POWERS)
        effect = linear.effect_of_scaling(index)
        term = self._complete_term(linear, effect, expressions.term(1 / power), may_shrink=True)
        if term is None:
            return None
        correction = expressions.factor(ONE_PLUS, power, term)
        return expressions.insert(linear.expression, index, correction)

    def add_factor(self, linear: Linearization) -> Expression | None:
        """Multiply a term by a function of a power law."""
        rng = self.rng
        index = 0 if rng.random() < 0.4 else rng.choice(linear.terms)
        kind = ONE_PLUS if rng.random() < 0.35 else rng.choice(self.kinds)
        effect = linear.effect_of_scaling(index)
        if kind == EXP:  # To first order, exp(u) adds u times the term.
            law = self._best_power_law(linear, effect)
            new = expressions.factor(EXP, 1, expressions.term(law.weight, law.exponents))
            return expressions.insert(linear.expression, index, new) if law.gain else None
        # A factor is screened by its values, or else by its log, whose weight is then its power.
        is_outer = linear.parents[index] == ROOT
        by_log = rng.random() < (0.4 if self.loss != LOG_LOSS else 1 if is_outer else 0.5)
        block, entry, gain, weight = self._best_factor(linear, effect, kind, by_log)
        if not gain:
            return None
        power = 1.0
        if by_log:
            is_root = abs(weight) < 0.7 and kind == ONE_PLUS
            power = math.copysign(0.5 if is_root else min(max(round(abs(weight)), 1), 4), weight)
        grown = expressions.insert(linear.expression, index, block.as_factor(entry, power))
        # The weight is divided by the factor's geometric mean, so that the term keeps its size.
        rescaling = np.exp(-power * block.logs[entry].sum() / len(effect))
        grown[index]["value"] *= rescaling if by_log or weight > 0 else -rescaling
        return grown

    def add_series(self, linear: Linearization) -> Expression | None:
        """Multiply a term by a power of f(u)/u, such as tanh(u)/u, or of cos(u).

        For small u these are near 1, so u is chosen to match the best small correction to the term.
        """
        rng, index = self.rng, self.rng.choice(linear.terms)
        law = self._best_power_law(linear, linear.effect_of_scaling(index))
        power = rng.choice([1, 1, 1, -1, -1, 2, -2])
        matching = [
            (kind, order, law.weight / (coefficient * power))
            for kind, order, coefficient in SERIES
            if kind in self.kinds and (order == 1 or law.weight * coefficient * power > 0)
        ]
        if not law.gain or not matching:
            return None
        kind, order, size = rng.choice(matching)
        u = expressions.term(size ** (1 / order) if order > 1 else size, law.exponents / order)
        grown = expressions.insert(linear.expression, index, expressions.factor(kind, power, u))
        if kind != layout.COS:  # The term is divided by u**power.
            grown[index]["value"] /= u[0]["value"] ** power
            grown[index]["exponents"] -= power * u[0]["exponents"]
            grown[index]["odd"] ^= u[0]["odd"] * (power % 2)
        return grown

    def add_best_of(self, linear: Linearization, laws: PowerLaws) -> Expression | None:
        """Add the best of these power laws to the outer sum, as one step of forward selection."""
        entry, gain, weight = linear.screen(laws.values, linear.effect_of_adding(ROOT))
        new = expressions.term(weight, laws.exponents[entry])
        return expressions.insert(linear.expression, ROOT, new) if gain else None

    def _complete_term(
        self, linear: Linearization, effect: np.ndarray, new: Expression, may_shrink: bool
    ) -> Expression | None:
        """Multiply the term `new` by the best power law, and sometimes by a function too.

        `effect`, (rows,), is that of `new` as it stands. With `may_shrink`, a term that is too
        large for the linearization to hold may be scaled down.
        """
        rng = self.rng
        if linear.factors and rng.random() < 0.12:  # A factor from elsewhere is used again.
            index = rng.choice(linear.factors)
            reused = expressions.copy(expressions.subtree(linear.expression, index))
            power = 1 if reused[0]["kind"] == EXP or rng.random() < 0.6 else rng.choice(POWERS)
            reused[0]["value"], reused[0]["odd"], reused[0]["free"] = power, power % 2 == 1, 0
            effect = effect * linear.factor_values(index, power, power % 2 == 1)
            new = expressions.insert(new, 0, reused)
        if rng.random() < 0.35:  # A new factor and the power law are chosen alternately.
            is_wave = layout.COS in self.kinds and rng.random() < 0.4
            kind = layout.COS if is_wave else rng.choice(self.kinds)
            law = self._best_power_law(linear, effect) if rng.random() < 0.4 else _PowerLaw()
            for _ in range(rng.choice([1, 2])):
                block, entry, *_ = self._best_factor(linear, effect * law.values, kind)
                law = self._best_power_law(linear, effect * block.values[entry])
            effect = effect * block.values[entry]
            new = expressions.insert(new, 0, block.as_factor(entry, 1))
        else:
            law = self._best_power_law(linear, effect)
        if not law.gain:
            return None
        weight, head = law.weight, new[0]
        if may_shrink and rng.random() < 0.5:  # Its effect on any row is limited to 0.9.
            weight /= max(abs(weight) * float(np.abs(effect * law.values).max()) / 0.9, 1)
        head["value"] *= weight
        head["exponents"] += law.exponents
        head["odd"] = expressions.implied_signs(head["exponents"])
        return new

    def _best_power_law(self, linear: Linearization, effect: np.ndarray) -> _PowerLaw:
        """Take the best power law of a few blocks, and try a few changes to its exponents."""
        dictionary, best = self.dictionary, _PowerLaw()
        blocks = [dictionary.power_laws() for _ in range(self.rng.choice(BLOCK_COUNTS) - 1)]
        blocks.append(dictionary.steps(double=False) if blocks else dictionary.power_laws())
        for block in blocks:
            entry, gain, weight = linear.screen(block.values, effect)
            if gain > best.gain:
                best = _PowerLaw(gain, weight, block.exponents[entry], block.values[entry])
        for turn in range(self.rng.choice([0, 1, 2, 3])):
            steps = dictionary.steps(double=turn == 1)
            entry, gain, weight = linear.screen(steps.values, effect * best.values)
            if gain > 1.001 * best.gain:
                exponents = best.exponents + steps.exponents[entry]
                best = _PowerLaw(gain, weight, exponents, best.values * steps.values[entry])
        return best

    def _best_factor(
        self, linear: Linearization, effect: np.ndarray, kind: int, by_log: bool = False
    ) -> tuple[Factors, int, float, float]:
        """Return the best factor of a few blocks: its block, index, fall in RSS and weight."""
        dictionary, rng = self.dictionary, self.rng
        blocks = [dictionary.factors(kind) for _ in range(rng.choice(BLOCK_COUNTS))]
        if rng.random() < 0.1:  # The expression's own power laws are tried as arguments.
            exponents = linear.expression["exponents"][linear.terms].round()
            blocks.append(dictionary.factors_of(kind, exponents))
        screened = [(b, *linear.screen(b.logs if by_log else b.values, effect)) for b in blocks]
        return max(screened, key=lambda result: result[2])


# The mutations all take the same arguments, whether or not they use the objective.


def drop_part(parent: Expression, objective: Objective, rng: random.Random) -> Expression | None:
    """Remove a random term or factor."""
    return expressions.remove(parent, rng.randrange(len(parent)))


def change_factor(
    parent: Expression, objective: Objective, rng: random.Random
) -> Expression | None:
    """Give a random factor another function or another power, or toggle whether its sign counts."""
    if not len(factors := parent["kind"].nonzero()[0]):
        return None
    child, index, draw = expressions.copy(parent), int(rng.choice(factors.tolist())), rng.random()
    node = child[index]
    if draw < 0.15:
        node["odd"] ^= 1
        return child
    if draw < 0.55:
        node["kind"] = ONE_PLUS if rng.random() < 0.2 else rng.choice(KINDS)
        node["value"] = np.sign(node["value"]) if rng.random() < 0.5 else node["value"]
    else:
        power, inside = rng.choice(POWERS), expressions.subtree(child, index)
        if node["kind"] == ONE_PLUS and rng.random() < 0.6:  # It stays the same to first order.
            inside["value"][inside["depth"] == node["depth"] + 1] *= node["value"] / power
        node["value"] = power
    node["value"] = 1 if node["kind"] == EXP else round(2 * node["value"]) / 2 or 1
    node["odd"], node["free"] = node["value"] % 2 == 1, 0
    return child


def change_term(parent: Expression, objective: Objective, rng: random.Random) -> Expression | None:
    """Change a random term's signs or exponents, or round the exponents of every term."""
    child, draw, variables = expressions.copy(parent), rng.random(), len(objective.logs)
    node = child[rng.choice((child["kind"] == TERM).nonzero()[0].tolist())]
    if draw < 0.25:
        node["value"] *= -1
    elif draw < 0.5 and objective.negative_bits:
        node["odd"] = expressions.implied_signs(node["exponents"].round())
        node["odd"] ^= rng.randrange(2) << rng.randrange(variables)
        node["value"] *= rng.choice([1, -1])
    elif draw < 0.8:
        size = rng.choice([1, 1, 1, 2])
        for variable in rng.choices(range(variables), k=rng.choice([1, 2])):
            node["exponents"][variable] += rng.choice([size, -size])
            node["odd"] ^= size % 2 << variable
    else:
        child["exponents"] = child["exponents"].round() + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        child["free"][child["kind"] == TERM] = 0
    return child


def factor_out(parent: Expression, objective: Objective, rng: random.Random) -> Expression | None:
    """Rewrite a + b + c as a*(1 + b/a + c/a), whose bracket can then take a power.

    The term a is chosen at random, and must be a plain power law.
    """
    index = rng.choice((parent["depth"] == 0).nonzero()[0].tolist())
    rest, common = expressions.remove(parent, index), expressions.subtree(parent, index)
    if rest is None or len(common) > 1:
        return None
    is_outer, head = rest["depth"] == 0, common[0]
    rest["value"][is_outer] /= head["value"]
    rest["exponents"][is_outer] -= head["exponents"]
    rest["odd"][is_outer] ^= head["odd"]
    rest["free"][is_outer] |= head["free"]
    return expressions.insert(common, 0, expressions.factor(ONE_PLUS, 1, rest))


def power_to_exponential(
    parent: Expression, objective: Objective, rng: random.Random
) -> Expression | None:
    """Replace x**p with exp(p*(x**n - 1)/n), which has the same value and slope at x = 1.

    The order n is 1, -1 or 2. Large exponents are chosen most often.
    """
    indices, variables = parent["exponents"].nonzero()
    if not len(indices):
        return None
    exponents = parent["exponents"][indices, variables]
    (choice,) = rng.choices(range(len(indices)), (exponents**2).tolist())
    index, variable, order = indices[choice], variables[choice], rng.choice([1, 1, -1, -1, 2])
    u = expressions.term(exponents[choice] / order, order * np.eye(layout.MAX_VARIABLES)[variable])
    child = expressions.insert(parent, index, expressions.factor(EXP, 1, u))
    node = child[index]
    node["value"] *= np.exp(-u[0]["value"])
    node["exponents"][variable] = 0
    node["odd"] &= ~(1 << variable)
    node["free"] &= ~(1 << variable)
    return child
