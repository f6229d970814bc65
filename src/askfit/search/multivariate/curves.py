"""Asking the univariate search for a curve, where y looks like a power law times one.

Its library has shapes, such as peaks and sigmoids, that would take this search many moves.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import ROUNDING
from askfit.errors import InputError
from askfit.search.interface import SearchConfig
from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import BRACKET, EXP, ONE_PLUS
from askfit.search.multivariate.scoring import ExpressionCandidate
from askfit.search.multivariate.transforms import wrapped
from askfit.search.univariate.forms import Factor, Form
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import UnivariateSearcher

UNIVARIATE_ROWS, UNIVARIATE_CANDIDATES = 100, 4
STRETCH = 1.02  # A variable is multiplied by this to measure its local exponent.
EXPONENT_TOLERANCE = 0.04  # A local exponent that varies less among the rows is a power law's.
UNSUPPORTED_OPERATORS = {"min", "max", "step"}  # Forms may have these, but expressions may not.
KIND_OF_FACTOR = {name: kind for kind, name in layout.FUNCTION_NAMES.items()} | {"group": BRACKET}


def separate_variable(best: ExpressionCandidate) -> tuple[int, np.ndarray] | None:
    """Find the one variable in which the candidate is not a power law.

    It returns that variable and the exponents of the others, (MAX_VARIABLES,). The result is None
    if there is not exactly one, or if any variable is counted from an origin other than zero.
    """
    X, exponents, curved = best.data.X, expressions.NO_POWERS.copy(), []
    y = best.at(X)[0]
    for variable, column in enumerate(best.scaler.columns):
        stretched = np.where(np.arange(X.shape[1]) == column, STRETCH * X, X)
        local = np.nan_to_num(np.log(best.at(stretched)[0] / y)[y != 0] / np.log(STRETCH), nan=1e9)
        low, median, high = np.quantile(local, [0.2, 0.5, 0.8]) if len(local) else (0, 0, 0)
        if high - low > EXPONENT_TOLERANCE:
            curved.append(variable)
        else:
            rounded = round(2 * median) / 2
            exponents[variable] = rounded if abs(median - rounded) < EXPONENT_TOLERANCE else median
    return (curved[0], exponents) if len(curved) == 1 and not best.scaler.origins.any() else None


def power_law_times_curves(
    best: ExpressionCandidate, variable: int, exponents: np.ndarray, config: SearchConfig
) -> Iterator[Expression]:
    """Divide y by this power law, search for a curve in `variable`, and yield the best products."""
    data, law = best.data.thinned(UNIVARIATE_ROWS), expressions.term(1, exponents)
    law["free"] = expressions.BITS @ (exponents % 0.5 != 0)
    law_values = replace(best, expression=law).at(data.X)[0]
    y, weights = data.y / law_values, np.abs(data.noise.weights * law_values)
    valid = np.isfinite(y * weights) & (weights > 0)
    x, y, weights = data.X[valid, best.scaler.columns[variable]], y[valid], weights[valid]
    # These sigmas are so small that they only weight the rows, and never limit a fit.
    sigma = ROUNDING * np.abs(y * weights).max(initial=0) / weights
    if len(np.unique(x)) < 4 or not np.isfinite(sigma + 1 / sigma).all():
        return
    table = Dataset.of(x, y, sigma)
    try:
        ranked = UnivariateSearcher(config, table.ends, load_proposer()).search(table).candidates
    except InputError:
        return
    convertible = [c for c in ranked if "logsq" not in c.key and not c.scaling.origins.any()]
    for curve in convertible[:UNIVARIATE_CANDIDATES]:
        unit = float(np.exp(best.scaler.centres[variable]) / curve.scaling.x_units[0])
        expression = _convert_form(curve.form, variable, unit)
        outer = expression["depth"] == 0
        expression["value"][outer] *= curve.scaling.y_unit
        expression["exponents"][outer] += exponents
        expression["odd"][outer] |= law["odd"]
        expression["free"][outer] |= law["free"]
        yield expression


def _convert_form(form: Form, variable: int, unit: float) -> Expression:
    """Convert a form to an expression in `variable`. The form's x is `unit` times that variable."""
    terms = []
    for factors, weight in form:
        power = sum(factor.power for factor in factors if not factor.inner)
        exponents = power * np.eye(layout.MAX_VARIABLES)[variable]
        term = expressions.term((1 if weight is None else weight) * unit**power, exponents)
        for factor in filter(lambda factor: factor.inner, factors):
            inner = _convert_form(factor.inner, variable, unit)
            term = edits.insert(term, 0, _convert_factor(factor, inner))
            if factor.kind == "rise":  # It is 1 - exp(u), and has become exp(u) - 1.
                term[0]["value"] *= (-1) ** factor.power
        terms.append(term)
    return expressions.join(terms)


def _convert_factor(factor: Factor, inner: Expression) -> Expression:
    """Convert a form's factor, given its converted inner sum."""

    def term_of(weight: float, kind: int, power: float) -> Expression:
        return wrapped(1, kind, power, expressions.term(weight), inner)

    match factor.kind:
        case "gauss":
            return edits.factor(EXP, 1, term_of(-factor.power, BRACKET, 2))
        case "logistic":
            return edits.factor(ONE_PLUS, -factor.power, term_of(1, EXP, 1))
        case "lorentz":
            return edits.factor(ONE_PLUS, -factor.power, term_of(1, BRACKET, 2))
        case "rise":
            return edits.factor(layout.EXP_MINUS_ONE, factor.power, inner)
        case "abs" | "sqrt" | "pow":
            degree = {"abs": 1, "sqrt": 0.5}.get(factor.kind, factor.parameter or 1)
            unsigned = edits.factor(BRACKET, degree * factor.power, inner)
            unsigned[0]["odd"], unsigned[0]["free"] = 0, factor.kind == "pow"
            return unsigned
    return edits.factor(KIND_OF_FACTOR[factor.kind], factor.power, inner)
