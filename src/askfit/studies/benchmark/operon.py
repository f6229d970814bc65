"""Operon, on the same JSON that PySR gets. It computes in float32."""

import re
import time
import warnings
from typing import Any

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

from askfit.progress import Progress
from askfit.studies.benchmark.settings import OperonBudget

SYMBOLS = "add,sub,mul,div,sin,cos,exp,logabs,square,constant,variable"
TEXTBOOK_SYMBOLS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square,tanh,constant,variable"
NOISE_FLOOR = 1e-5  # as a share of y's size: description length needs some noise
DECIMALS = 60  # Operon prints no exponents, and float32 goes down to 1e-45


def search_all(cases: list[dict[str, Any]], budget: OperonBudget) -> list[dict[str, Any]]:
    """For each case, its two formulas as text, its front if asked, and its CPU seconds."""
    progress, found = Progress("Operon: case", len(cases)), []
    for done, case in enumerate(cases, start=1):
        start = time.process_time()
        model = fit(case, budget)
        seconds = time.process_time() - start
        texts = {name: formula_text(model, tree) for name, tree in answers(model).items()}
        found.append({"case": case["case"], **texts, "cpu_seconds": seconds})
        if case.get("front"):
            found[-1]["front"] = [formula_text(model, one["tree"]) for one in model.pareto_front_]
        progress.update(done)
    return found


def fit(case: dict[str, Any], budget: OperonBudget) -> SymbolicRegressor:
    """One search, on one thread, told the size of the noise."""
    x, y = np.array(case["x"]), np.array(case["y"])
    floor = NOISE_FLOOR * (np.sqrt(np.mean(y**2)) or 1.0)
    return SymbolicRegressor(
        allowed_symbols=TEXTBOOK_SYMBOLS if case.get("front") else SYMBOLS,
        objectives=["r2", "length"],
        uncertainty=[max(case["noise_sd"], floor)],
        optimizer_iterations=budget.optimizer_iterations,
        population_size=budget.population,
        max_length=budget.max_length,
        max_evaluations=budget.evaluations,
        generations=budget.evaluations,  # so that only the evaluations end a search
        n_threads=1,
        random_state=case["seed"],
    ).fit(x, y)


def answers(model: SymbolicRegressor) -> dict[str, Any]:
    """The trees with the shortest description and the lowest error."""

    def least(measure: str) -> Any:
        # Operon's own choice lets a NaN win if it comes first.
        values = [member[measure] for member in model.pareto_front_]
        return model.pareto_front_[np.nan_to_num(values, nan=np.inf).argmin()]["tree"]

    return {"formula": least("minimum_description_length"), "accurate": least("mean_squared_error")}


def formula_text(model: SymbolicRegressor, tree: Any) -> str:
    """One of the model's trees in x1, x2 and so on, with every digit."""
    names = [f"x{place + 1}" for place in range(len(model.variables_))]
    with warnings.catch_warnings(action="ignore"):  # it warns of a formula with no x
        text = model.get_model_string(tree, DECIMALS, names)
    return re.sub(r"\d+\.\d+", lambda number: repr(float(number[0])), text)
