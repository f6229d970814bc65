"""Telling when a formula that was searched for is a named law, however it is spelled."""

from functools import cache

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node
from askfit.fit.model import Model
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import UserFormula
from askfit.fit.parametric.initial_guesses import StartFinder
from askfit.fit.parametric.laws import LAWS, Law
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.result import NamedLaw

ROWS, START_EFFORT = 24, 3e-4
SAME_CURVE = 1e-13  # the share of y's variance by which two spellings may differ
FAMILIES = {"exp": "exp", "tanh": "exp", "sin": "wave", "cos": "wave", "log": "log", "sqrt": "pow"}
TOO_PLAIN = ("linear", "quadratic", "cubic")  # to be worth saying


@np.errstate(all="ignore")
def name_law(model: Model) -> NamedLaw | None:
    """The first law that draws this very curve, with no more constants. Others become aliases."""
    data, free = model.data, sum(not constant.tidied for constant in model.constants)
    # In exact data, a constant that is 1 has vanished from the formula.
    most = model.size + (model.misfit == 0)
    X = np.unique(data.X, axis=0)
    X = X[np.unique(np.linspace(0, len(X) - 1, ROWS).astype(int))]
    if len(X) <= most + 1 or not model.tree.has_variable:
        return None
    curve, found = Dataset.of(X, model.predict(X)), []
    for law in LAWS:
        if len(law.inputs) != data.variables or law.name in TOO_PLAIN:
            continue
        formula = _read(law)
        if free <= len(formula.names) <= most and _family(formula.template) == _family(
            model.template
        ):
            finder = StartFinder(formula.template, len(formula.names), curve, seed=0)
            fit = RefittedFormula.of(
                formula.template, finder.search(finder.unknown, START_EFFORT), curve
            )
            # A width may come out with either sign.
            is_positive = np.isin(formula.names, law.positive.split())
            fit = RefittedFormula.of(
                fit.template, np.where(is_positive, abs(fit.values), fit.values), curve
            )
            is_proper = (fit.values[is_positive] > 0).all()
            if fit.rss < SAME_CURVE * len(X) and is_proper and fit.unit_covariance.determined.all():
                found.append((law, formula, fit))
    if not found:
        return None
    (law, formula, fit), *others = found
    fitter = ParametricFitter(formula)
    named = fitter.model(fitter.conventional(fitter.extend(fit, data)))
    return NamedLaw(law.name, law.title, named, tuple(other.title for other, *_ in others))


@cache
def _read(law: Law) -> UserFormula:
    return law.read()


def _family(template: Node) -> set[str]:
    """The kinds of function in it. Whole powers are arithmetic."""
    found = set()
    for node in template.walk():
        if node.op in FAMILIES:
            found.add(FAMILIES[node.op])
        elif node.op == "pow" and node.args[1].op != "num":
            found.add("exp" if node.args[1].has_variable else "pow")
    return found
