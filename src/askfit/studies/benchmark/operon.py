"""Run Operon, a genetic-programming baseline, on the same JSON cases that PySR gets.

Each case has `x`, `y`, `noise_sd` and a `seed`. Out-of-distribution cases also set `front`, which
asks for the whole Pareto front. Operon computes in float32.
"""

import re
import time
import warnings
from typing import Any

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

from askfit.progress import Progress
from askfit.studies.benchmark.settings import OperonBudget

# These are Operon's operators in distribution (SymbolicGPT's) and out of distribution.
SYMBOLICGPT_SYMBOLS = "add,sub,mul,div,sin,cos,exp,logabs,square,constant,variable"
TEXTBOOK_SYMBOLS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square,tanh,constant,variable"
NOISE_FLOOR = 1e-5  # It is a fraction of y's RMS. Description length is undefined without noise.
DECIMALS = 60  # Operon prints no exponents, and float32 goes down to 1e-45.


def search_all(cases: list[dict[str, Any]], budget: OperonBudget) -> list[dict[str, Any]]:
    """Search each case, and return its two selected formulas, its CPU seconds and any front."""
    progress, answers = Progress("Operon: case", len(cases)), []
    for done, case in enumerate(cases, start=1):
        start = time.process_time()
        model = fit(case, budget)
        seconds = time.process_time() - start
        texts = {name: formula_text(model, tree) for name, tree in _select(model).items()}
        answers.append({"case": case["case"], **texts, "cpu_seconds": seconds})
        if case.get("front"):
            answers[-1]["front"] = [formula_text(model, m["tree"]) for m in model.pareto_front_]
        progress.update(done)
    return answers


def fit(case: dict[str, Any], budget: OperonBudget) -> SymbolicRegressor:
    """Run one search on one thread. Operon is told the noise's standard deviation."""
    x, y = np.array(case["x"]), np.array(case["y"])
    floor = NOISE_FLOOR * (np.sqrt(np.mean(y**2)) or 1.0)
    return SymbolicRegressor(
        allowed_symbols=TEXTBOOK_SYMBOLS if case.get("front") else SYMBOLICGPT_SYMBOLS,
        objectives=["r2", "length"],
        uncertainty=[max(case["noise_sd"], floor)],
        optimizer_iterations=budget.optimizer_iterations,
        population_size=budget.population,
        max_length=budget.max_length,
        max_evaluations=budget.evaluations,
        generations=budget.evaluations,  # Only the budget of evaluations ends a search.
        n_threads=1,
        random_state=case["seed"],
    ).fit(x, y)


def _select(model: SymbolicRegressor) -> dict[str, Any]:
    """Return the trees with the shortest description (`formula`) and least error (`accurate`)."""

    def best(criterion: str) -> Any:
        # Operon's own choice lets a NaN win if it comes first.
        values = [member[criterion] for member in model.pareto_front_]
        return model.pareto_front_[np.nan_to_num(values, nan=np.inf).argmin()]["tree"]

    return {"formula": best("minimum_description_length"), "accurate": best("mean_squared_error")}


def formula_text(model: SymbolicRegressor, tree: Any) -> str:
    """Write one of the model's trees in the variables x1, x2 and so on, with every digit kept."""
    names = [f"x{index + 1}" for index in range(len(model.variables_))]
    with warnings.catch_warnings(action="ignore"):  # Operon warns of a formula with no variable.
        text = model.get_model_string(tree, DECIMALS, names)
    return re.sub(r"\d+\.\d+", lambda number: repr(float(number[0])), text)
