"""How much faster a whole fit in several variables is on two cores. Run it on an idle machine.

The tables are generated laws with 1% noise. Only fits that take one core over a second count.
"""

import time

import numpy as np
from timing import median_with_interval

from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.studies.benchmark.composite_laws import composite_law
from askfit.studies.benchmark.multivariate import Case, Condition, draw_cases

LAWS, CONDITION, SEED = 30, Condition(rows=256, noise=0.01), 0


def timed_fit(case: Case, jobs: int) -> tuple[float, str]:
    started = time.perf_counter()
    formula = fit(Dataset.of(case.X, case.y), Options(jobs=jobs)).chosen.text()
    return time.perf_counter() - started, formula


cases = draw_cases([composite_law(case, SEED) for case in range(LAWS)], CONDITION, SEED)
timed_fit(cases[0], jobs=1)  # This loads the kernels.
times = []
for case in cases:
    alone, formula = timed_fit(case, jobs=1)
    if alone > 1:
        together, same_formula = timed_fit(case, jobs=2)
        assert formula == same_formula
        times.append((alone, together))
one, two = np.transpose(times)
print(f"{len(times)} fits: {one.sum() / two.sum():.2f} times as fast in all")
print(f"The median speed-up is {median_with_interval(one / two)}.")
