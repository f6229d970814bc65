"""Fitting constants, beside SciPy on lambdified forms, from the same starts."""

import numpy as np
import sympy
from scipy.optimize import least_squares
from timing import median_with_interval, seconds

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.symbolic import symbol, to_sympy
from askfit.studies.common.constants import Fit, fit_least_squares
from askfit.studies.common.metrics import solved
from askfit.studies.quosr.corpus import held_out_rows
from support.configs import load_config

CASES, STARTS = 300, 8


class Problem:
    """A true skeleton with its points. Both sides run every start and keep the best."""

    def __init__(self, form: str, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        self.tree, self.x, self.y = parse(form), x, y
        self.starts = rng.uniform(-2, 2, (STARTS, form.count("C")))
        constants = sympy.symbols(f"c:{form.count('C')}", real=True)
        self.function = sympy.lambdify([constants, symbol(0)], to_sympy(self.tree), "numpy")
        self.fits: dict[str, list[Fit]] = {}

    def ours(self) -> None:
        starts = self.starts[:, None]
        self.fits["askfit"] = [fit_least_squares(self.tree, self.x, self.y, s) for s in starts]

    def theirs(self) -> None:
        def residuals(constants: np.ndarray) -> np.ndarray:
            return self.function(constants, self.x[:, 0]) - self.y

        usable = [start for start in self.starts if np.isfinite(residuals(start)).all()]
        results = [least_squares(residuals, start, method="lm") for start in usable]
        self.fits["SciPy"] = [Fit(self.tree, result.x, 2 * result.cost) for result in results]

    def is_solved(self, side: str, x: np.ndarray, y: np.ndarray) -> bool:
        best = min(self.fits[side], key=lambda fit: fit.error, default=None)
        return best is not None and solved(y, evaluate(self.tree, x, best.constants))


np.seterr(all="ignore")
cases = held_out_rows(load_config("paper").quosr.corpus, 0, "benchmark", CASES)
rng = np.random.default_rng(0)
problems = [Problem(*row, rng) for row in zip(cases.form, cases.x, cases.y, strict=True)]
problems[0].ours()
times = np.array([[seconds(problem.ours), seconds(problem.theirs)] for problem in problems])
ours, theirs = times.sum(axis=0)
tenths = times.reshape(10, -1, 2).sum(axis=1)
ratio = median_with_interval(tenths[:, 1] / tenths[:, 0])
print(f"{CASES} skeletons, {STARTS} starts: {ours:.3g} s against {theirs:.3g} s, speed-up {ratio}")
truth = list(zip(problems, cases.x_score, cases.functions(cases.x_score), strict=True))
for side in ("askfit", "SciPy"):
    print(f"  {side} solves {sum(problem.is_solved(side, x, y) for problem, x, y in truth)}")
