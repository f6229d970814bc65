"""Answering one query step with dy/dx, beside a loop over forms lambdified beforehand."""

import numpy as np
import sympy
from timing import alternate, report_speed_up

from askfit.expr.parser import parse
from askfit.expr.program import Derivatives
from askfit.expr.symbolic import symbol, to_sympy
from askfit.studies.quosr.corpus import held_out_rows
from support.configs import load_config

cases = held_out_rows(load_config("paper").quosr.corpus, 0, "benchmark", 512)
x = cases.x[:, :3].copy()

lambdified = {}
for form in set(cases.form):
    y, constants = to_sympy(parse(form)), sympy.symbols(f"c:{form.count('C')}", real=True)
    lambdified[form] = sympy.lambdify([constants, symbol(0)], [y, y.diff(symbol(0))], cse=True)
rows = [
    (lambdified[form], constants[: form.count("C")].tolist(), points[:, 0])
    for form, constants, points in zip(cases.form, cases.constants, x, strict=True)
]


def compiled() -> Derivatives:
    return cases.functions.with_derivatives(x, by_constant=False)


def loop() -> np.ndarray:
    answers = np.empty((len(rows), 2, 3))
    for answer, (function, constants, points) in zip(answers, rows, strict=True):
        answer[0], answer[1] = function(constants, points)
    return answers


y, by_x, _ = compiled()
np.testing.assert_allclose(np.stack([y, by_x[..., 0]], axis=1), loop(), rtol=1e-6, atol=1e-9)
report_speed_up("512 expressions at 3 points", alternate(compiled, loop, rounds=200))
