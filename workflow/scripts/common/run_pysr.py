"""Read a JSON file of cases, fit each with PySR, and write the formulas as JSON.

Usage: `run_pysr.py CASES.json FORMULAS.json RESUME.json RECIPE`, where RECIPE is JSON text with the
keys `operators` and `budget`. The script runs in PySR's own environment, without askfit.
"""

import json
import sys
import time
from copy import deepcopy
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import sympy
from pysr import PySRRegressor

# PySR lacks these operators. softlog is the protected logarithm of SymbolicGPT's corpus.
JULIA_DEFINITIONS = {"softlog": "softlog(x) = log(x * x + oftype(x, 1e-5)) / 2"}
# A recipe names one of these sets.
OPERATOR_SETS: dict[str, dict[str, Any]] = {
    "srne": {
        "binary_operators": ["+", "*", "^"],
        "unary_operators": ["sin", "cos", "exp", "log"],
        "constraints": {"^": (-1, 1)},  # As in the paper, an exponent is a number or x.
    },
    "symbolicgpt": {
        "binary_operators": ["+", "-", "*", "/"],
        "unary_operators": ["sin", "cos", "exp", "square", "softlog"],
        "extra_sympy_mappings": {"softlog": lambda x: sympy.log(x**2 + 1e-5) / 2},
    },
    "textbook": {
        "binary_operators": ["+", "-", "*", "/"],
        "unary_operators": ["sin", "cos", "exp", "log", "sqrt", "square", "tanh"],
    },
}


def search(
    case: dict[str, Any],
    operators: dict[str, Any],
    iterations: int,
    populations: int,
    max_size: int,
) -> dict[str, Any]:
    """Run PySR on one case, and return its formulas as text.

    `formula` is PySR's own choice, and `accurate` has the lowest loss. If the case sets `front`,
    the result also has the whole Pareto front of loss and size under that key.
    """
    model = PySRRegressor(
        **deepcopy(operators),  # PySR modifies the constraints that it is given.
        niterations=iterations,
        populations=populations,
        maxsize=max_size,
        precision=64,
        # The rest makes the search serial, repeatable, offline and quiet.
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=case["seed"],
        update=False,
        temp_equation_file=True,
        progress=False,
        verbosity=0,
    )
    x = np.array(case["x"])
    weights = np.array(case["weights"]) if "weights" in case else None
    names = [f"x{column + 1}" for column in range(x.shape[1])]
    model.fit(x, np.array(case["y"]), weights=weights, variable_names=names)
    front = model.equations_
    rows = {"formula": model.get_best(), "accurate": front.loc[front["loss"].idxmin()]}
    formulas: dict[str, Any] = {name: _python_syntax(row["equation"]) for name, row in rows.items()}
    if case.get("front"):
        formulas["front"] = list(map(_python_syntax, front["equation"]))
    return formulas


def _python_syntax(equation: object) -> str:
    return str(equation).replace("^", "**")


def warm_up(operators: dict[str, Any], budget: dict[str, int], weighted: bool) -> None:
    """Run a short search, so that Julia's compilation is not counted in any case's time.

    The custom operators are defined only here, since each new definition makes Julia compile again.
    """
    unary = [JULIA_DEFINITIONS.get(name, name) for name in operators["unary_operators"]]
    x = np.linspace(-3, 3, 30)
    case = {"seed": 0, "x": x[:, None], "y": x * np.sin(1.7 * x) + 0.3}
    search(case, operators | {"unary_operators": unary}, **budget | {"iterations": 2})
    if weighted:
        search(case | {"weights": np.ones(30)}, operators, **budget | {"iterations": 2})


def load_finished(resume: Path, key: list[Any]) -> list[dict[str, Any]]:
    """Return the results that an interrupted run saved, if it had the same settings and cases."""
    saved = json.loads(resume.read_text()) if resume.exists() else {}
    return saved["found"] if saved.get("key") == key else []


def main(cases_file: str, formulas_file: str, resume_file: str, recipe: str) -> None:
    """Search every case that is not yet finished, and save the results after each one."""
    cases, settings = json.loads(Path(cases_file).read_text()), json.loads(recipe)
    operators, budget = OPERATOR_SETS[settings["operators"]], settings["budget"]
    print("Compiling PySR, which takes a few minutes and is left out of the timings", flush=True)
    warm_up(operators, budget, weighted=any("weights" in case for case in cases))
    resume, key = Path(resume_file), [settings, cases]
    if results := load_finished(resume, key):
        print(f"Resuming after case {len(results)}", flush=True)
    for done, case in enumerate(cases[len(results) :], start=len(results) + 1):
        start, cpu_start = time.perf_counter(), time.process_time()
        formulas = search(case, operators, **budget)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        results.append({"case": case["case"], **formulas, "seconds": seconds, "cpu_seconds": cpu})
        # Renaming is atomic, so an interruption cannot leave half a file.
        partial = resume.with_suffix(".partial")
        partial.write_text(json.dumps({"key": key, "found": results}))
        partial.replace(resume)
        remaining = timedelta(seconds=round(seconds * (len(cases) - done)))
        progress = f"case {done}/{len(cases)}, {remaining} left"
        print(f"{progress}; {formulas['formula']} in {cpu:.1f} CPU-s", flush=True)
    Path(formulas_file).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
