"""Where y is a power law times a curve in one variable, the search in one variable finds the curve.

It has a library of shapes, such as peaks and sigmoids, that would take this search many moves.
"""

from collections.abc import Iterator, Set

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.forms.form import Factor, Form
from askfit.engine.noise import ROUNDING
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.engine.search.ranking import Searcher
from askfit.engine.several import nests
from askfit.engine.several.compiled import layout
from askfit.engine.several.compiled.layout import BRACKET, EXP, ONE_PLUS
from askfit.engine.several.judge import Verdict
from askfit.engine.several.nests import Nest
from askfit.errors import InputError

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
        exponents = power * np.eye(layout.MOST_VARIABLES)[variable]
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
