"""This module recognises a named law in a searched formula, however that formula is written.

The test is numerical and not symbolic. Each plausible law is fitted to exact values of the formula,
and matches if it reproduces them to rounding error. So 1/(a + b/x) is found to be Michaelis-Menten.
"""

from functools import cache

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node
from askfit.fit.model import Model
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import UserFormula
from askfit.fit.parametric.initial_guesses import MultiStart
from askfit.fit.parametric.laws import LAWS, Law
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.result import NamedLaw

MAX_POINTS, EFFORT = 24, 3e-4  # Each law is fitted to this many points, with this effort.
SAME_CURVE = 1e-13  # A matching law leaves less than this fraction of the curve's variance.
# A law is tried only if it has the same families of functions as the formula.
FAMILIES = {"exp": "exp", "tanh": "exp", "sin": "wave", "cos": "wave", "log": "log", "sqrt": "pow"}
OBVIOUS_LAWS = ("linear", "quadratic", "cubic")  # Naming these would tell the user nothing.


@np.errstate(all="ignore")
def name_law(model: Model) -> NamedLaw | None:
    """Return the first law that gives the model's curve with no more constants, or None.

    The law is refitted to the model's data. Any later laws that match become its aliases.
    """
    # Sizes here count constants. A law may do without those that were rounded to simple numbers.
    data, min_size = model.data, sum(not constant.tidied for constant in model.constants)
    # In an exact fit, a constant that equals 1 may have vanished from the formula.
    max_size = model.size + 1 if model.misfit == 0 else model.size
    X = np.unique(data.X, axis=0)
    X = X[np.unique(np.linspace(0, len(X) - 1, MAX_POINTS).astype(int))]
    if len(X) <= max_size + 1 or not model.tree.has_variable:
        return None
    curve, families, matches = Dataset.of(X, model.predict(X)), _families(model.template), []
    for law in LAWS:
        if len(law.inputs) != data.variables or law.name in OBVIOUS_LAWS:
            continue
        formula = _formula_of(law)
        is_alike = min_size <= len(formula.names) <= max_size
        # A search writes every probability with exp, so there the functions say nothing.
        is_alike &= _families(formula.template) == families or data.noise.kind == "binomial"
        if is_alike and (fit := _exact_fit(law, curve)):
            matches.append((law, fit))
    if not matches:
        return None
    (law, fit), *others = matches
    fitter = ParametricFitter(_formula_of(law))
    named = fitter.model(fitter.with_conventions(fitter.extend(fit, data)))
    return NamedLaw(law.name, law.title, named, aliases=tuple(other.title for other, _ in others))


def _exact_fit(law: Law, curve: Dataset) -> RefittedFormula | None:
    """Return the law's fit if it is exact, unique and has the required signs, or else None."""
    template, names = _formula_of(law)[:2]
    multistart, no_guess = MultiStart(template, len(names), curve, 0), np.full(len(names), np.nan)
    fit = RefittedFormula.of(template, multistart.search(no_guess, EFFORT), curve)
    # A width may come out with either sign, so the fit is repeated from the positive one.
    is_positive = np.isin(names, law.positive.split())
    fit = RefittedFormula.of(template, np.where(is_positive, abs(fit.values), fit.values), curve)
    is_match = fit.rss < SAME_CURVE * len(curve) and (fit.values[is_positive] > 0).all()
    return fit if is_match and fit.unit_covariance.determined.all() else None


@cache
def _formula_of(law: Law) -> UserFormula:
    return law.read()


def _families(template: Node) -> set[str]:
    """Return the families of the formula's functions. A fixed power counts as arithmetic."""
    families = set()
    for node in template.walk():
        if node.op in FAMILIES:
            families.add(FAMILIES[node.op])
        elif node.op == "pow" and node.args[1].op != "num":
            families.add("exp" if node.args[1].has_variable else "pow")
    return families
