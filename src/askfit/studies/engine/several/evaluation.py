"""The engine on laws of several variables, with points that are given and that it chooses."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import qmc

from askfit.api.experiments import inquire
from askfit.api.suggestions import Adviser, as_box
from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.options import Options
from askfit.expr.program import evaluate
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.common.metrics import errors
from askfit.studies.engine.several.cases import FRESH_POINTS, Case
from askfit.studies.engine.several.laws import Law, generated_law


def evaluate_several(cases: Sequence[Case], effort: float) -> pd.DataFrame:
    """One row a case. It is told nothing of the noise, and its chosen formula is what counts."""
    for variables in (1, 2):  # compiling is left out
        X = random_stream(0).random((30, variables))
        fit(Dataset.of(X, np.sin(X).sum(axis=1)), Options(effort=0.01))
    rows, progress = [], Progress("case", len(cases))
    for place, case in enumerate(cases):
        started = time.process_time()
        model = fit(Dataset.of(case.X, case.y), Options(effort=effort)).chosen
        seconds, recovered = time.process_time() - started, case.is_recovered_by(model.tree)
        scores = {"recovered": recovered, "compact": recovered and case.is_compact(model.tree)}
        names = {"subset": case.law.suite, "case": place, "equation": place}
        rows.append(names | scores | {"predicted": model.text(), "seconds": seconds})
        progress.update(place + 1)
    table = pd.DataFrame(rows).assign(test_set="several", protocol=f"effort_{effort:g}", seed=0)
    return table.assign(points=len(cases[0].y), noise=cases[0].noise)


def evaluate_boxes(
    arm: str, cases: int, points: int, noise: float, effort: float, seed: int
) -> pd.DataFrame:
    """`committee` or `latin_hypercube`, on generated laws of 2 and 3 variables by turns.

    The noise is a share of y's spread, and both arms' k-th answer meets the same draw.
    """
    rows, progress = [], Progress("case", cases)
    for case in range(cases):
        law, rng = generated_law(case, seed, 2 + case % 2), random_stream(seed, "points", case)
        inside, wider = law.draw(FRESH_POINTS, rng), law.draw(FRESH_POINTS, rng, 1.5)
        draws = iter(noise * inside[1].std() * rng.standard_normal(points))

        def measure(*x: float, law: Law = law, draws: Iterator[float] = draws) -> float:
            return float(evaluate(law.tree, np.array([x]))[0] + next(draws))

        box = as_box([entry[1:] for entry in law.sampling])
        if arm == "committee":
            data = inquire(measure, Adviser(box, options=Options(seed=case)), points)
        else:
            X = qmc.scale(qmc.LatinHypercube(len(box.ranges), seed=rng).random(points), *box.ends)
            data = Dataset.of(X, np.array([measure(*x) for x in X]))
        model = fit(data, Options(effort=effort)).chosen
        r2_inside, r2 = (errors.r2(y, model.predict(X)) for X, y in (inside, wider))
        names = {"subset": f"{len(box.ranges)} variables", "case": case, "equation": case}
        rows.append(names | {"predicted": model.text(), "r2": r2, "r2_inside": r2_inside})
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=arm, test_set="boxes", points=points, noise=noise, seed=0)
