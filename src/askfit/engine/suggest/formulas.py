"""Where to measure next, for formulas of the user's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.intervals.derived import read_quantities
from askfit.engine.model import Constant, Model
from askfit.engine.options import Options
from askfit.engine.own.formula import OwnFormula
from askfit.engine.suggest.box import Box
from askfit.engine.suggest.committee import Advice, fill_space, tell_apart
from askfit.engine.suggest.sharpening import sharpen
from askfit.errors import InputError
from askfit.expr.tree import number, with_shared
from askfit.solve.separable import WEIGHT, separate


def advise_for_formulas(
    data: Dataset,
    box: Box,
    count: int,
    formulas: Sequence[OwnFormula],
    options: Options,
    derive: Sequence[str],
) -> Advice:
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


def _guessed(formula: OwnFormula, data: Dataset, options: Options) -> Model | None:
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
