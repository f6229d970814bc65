"""Where to measure next when the formula is known: the locally optimal designs.

Where to measure next, for formulas of the user's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.design.committee import Suggestions, fill_space, tell_apart
from askfit.error_models import Scatter
from askfit.errors import InputError
from askfit.expr.program import evaluate_with_jacobian
from askfit.expr.tree import number, with_shared
from askfit.fit.fitting import fit
from askfit.fit.intervals.profile import Quantity, read_quantities
from askfit.fit.model import Constant, Model
from askfit.fit.options import Options
from askfit.fit.parametric.formula import UserFormula
from askfit.solve.separable import WEIGHT, separate

NODES = 1001
DIAL_STEPS = 2000
RIDGE = 1e-9  # of what the nodes tell on average. It stands for the data while there are too few
MAX_EXCHANGES = 30

# From the covariance so far, (nodes,) what a point at each would gain.
Criterion = Callable[[np.ndarray], np.ndarray]


@np.errstate(all="ignore")
def sharpen(
    model: Model, box: Box, count: int, quantities: list[Quantity], errors: str | None = None
) -> Suggestions:
    """Points that best fix the quantities, in view of the model's data, or else all its constants.

    For all the constants they are the D-optimal points, as many as there are constants. The data
    then decide only their order, and which of them to repeat. With no data, `errors` is the noise.
    """
    loose = [not constant.fixed for constant in model.constants]
    if not any(loose):
        raise InputError("The formula has no constant to sharpen.")
    nodes = box.nodes(NODES)
    if len(box.ranges) == 1:  # a half-saturation constant may be a thousandth of the range
        from_low = box.ranges[0]._replace(knee=1e-7 * np.ptp(box.ends))
        even, fine = (r.at(np.linspace(0, 1, NODES), DIAL_STEPS) for r in (*box.ranges, from_low))
        nodes = np.union1d(even, fine)[:, None]
    y, slopes = evaluate_with_jacobian(model.template, nodes, model.values)
    power = {"relative": 1.0, "combined": 1.0, "poisson": 0.5}.get(errors or "", 0.0)
    floor = 0.1 if errors == "combined" else 1e-3  # It is a fraction of the largest y.
    guessed = Scatter(1.0, power, floor * np.abs(y[np.isfinite(y)]).max(initial=0))
    sds = (model.data.noise.scatter(1.0) if len(model.data) else guessed).at(y, nodes)
    rows = np.where(np.isfinite(y)[:, None], slopes[:, loose] / sds[:, None], 0).clip(-1e100, 1e100)
    units = np.sqrt((rows**2).mean(axis=0)).clip(1e-300)
    if not rows.any():
        raise InputError("Within this range, the formula does not depend on its constants.")
    rows, ridge = rows / units, RIDGE * np.eye(sum(loose))
    known = ridge
    if len(model.data):
        measured = evaluate_with_jacobian(model.template, model.data.X, model.values)[1][:, loose]
        measured = measured * model.data.noise.weights[:, None] / units
        known = ridge + measured.T @ measured

    def of_all(covariance: np.ndarray) -> np.ndarray:
        return ((rows @ covariance) * rows).sum(axis=1)

    if quantities:
        at_nothing = np.zeros((1, 0))
        wanted = np.vstack(
            [evaluate_with_jacobian(q.tree, at_nothing, model.values)[1] for q in quantities]
        )
        wanted = wanted[:, loose] / units
        if not wanted.any(axis=1).all():
            raise InputError("A derived quantity must depend on a constant that is fitted.")
        wanted /= np.sqrt(((wanted @ np.linalg.inv(rows.T @ rows + ridge)) * wanted).sum(axis=1))[
            :, None
        ]

        def of_quantities(covariance: np.ndarray) -> np.ndarray:
            return ((rows @ covariance @ wanted.T) ** 2).sum(axis=1) / (1 + of_all(covariance))

        chosen = _exchanged(rows, known, count, of_quantities)
        reason = f"this sharpens {' and '.join(quantity.name for quantity in quantities)} the most"
    else:
        support = _exchanged(rows, ridge, sum(loose), of_all)
        chosen, reason = [], "this is one of the points that fix the constants best (D-optimal)"
        for _ in range(count):
            untried = [node for node in support if node not in chosen] or support
            gains = of_all(np.linalg.inv(known + rows[chosen].T @ rows[chosen]))
            chosen.append(untried[int(gains[untried].argmax())])
    return Suggestions(nodes[chosen], [reason] * count, nodes, y[None], model.data.noise.kind)


def _exchanged(rows: np.ndarray, known: np.ndarray, count: int, gain: Criterion) -> list[int]:
    """So many nodes: chosen one by one, and then each replaced by the best given all the others."""
    chosen: list[int] = []
    for _ in range(MAX_EXCHANGES if count <= 50 else 1):
        before = list(chosen)
        for place in range(count):
            others = rows[chosen[:place] + chosen[place + 1 :]]
            chosen[place : place + 1] = [
                int(gain(np.linalg.inv(known + others.T @ others)).argmax())
            ]
        if chosen == before:
            break
    return chosen


def suggest_for_formulas(
    data: Dataset,
    box: Box,
    count: int,
    formulas: Sequence[UserFormula],
    options: Options,
    derive: Sequence[str],
) -> Suggestions:
    """One formula is sharpened, and several are told apart. Too few points are spread out."""
    quantities = read_quantities(derive, formulas[0].names)
    needed = max(len({*formula.names} - {*options.known.fixed}) for formula in formulas)
    if len(data) and data.distinct >= max(needed + (len(formulas) > 1), 2):
        results = [
            fit(data, replace(options, formula=formula, known=options.known.about(formula.names)))
            for formula in formulas
        ]
        models = [result.chosen for result in results]
        advice = (
            tell_apart(models, box, count)
            if models[1:]
            else sharpen(models[0], box, count, quantities)
        )
        return advice._replace(outliers=results[0].outliers if results[0].set_aside else None)
    if len(formulas) == 1 and (guess := _guessed(formulas[0], data, options)):
        return sharpen(guess, box, count, quantities, options.errors)
    reason = "there are too few points to fit, so this covers the range"
    reason += ". A start for each constant would give better ones" * (len(formulas) == 1)
    return fill_space(box, data.X, count)._replace(reasons=[reason] * count)


def _guessed(formula: UserFormula, data: Dataset, options: Options) -> Model | None:
    """At the user's starts, and with no rows. A constant that only scales a term needs none."""
    known, linear = options.known, separate(formula.template).parts[:, WEIGHT]
    values = {formula.names[index]: 1.0 for index in linear if index >= 0}
    values |= {**known.start, **known.fixed}
    if missing := [name for name in formula.names if name not in values]:
        if known.start:
            raise InputError(f"With so few points, {missing[0]} needs a start too.")
        return None
    constants = tuple(Constant(n, values[n], np.inf, fixed=n in known.fixed) for n in formula.names)
    tree = with_shared(formula.template, {i: number(c.value) for i, c in enumerate(constants)})
    return Model(tree, formula.template, constants, np.empty((0, 0)), data[np.arange(0)])
