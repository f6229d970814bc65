"""Fit each case with PySR: `run_pysr.py CASES.json FORMULAS.json KEPT.json RECIPE`.

This runs in PySR's own environment, where askfit is not installed, so it trades plain JSON.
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

# Julia's definitions of the operators that PySR lacks. softlog is the corpus's "log".
DEFINITIONS = {"softlog": "softlog(x) = log(x * x + oftype(x, 1e-5)) / 2"}
OPERATORS: dict[str, dict[str, Any]] = {
    "srne": {
        "binary_operators": ["+", "*", "^"],
        "unary_operators": ["sin", "cos", "exp", "log"],
        "constraints": {"^": (-1, 1)},  # as in the paper, an exponent is a number or x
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
    """PySR's own choice, the formula with the lowest loss, and its whole front if asked."""
    model = PySRRegressor(
        **deepcopy(operators),  # PySR writes into its constraints
        niterations=iterations,
        populations=populations,
        maxsize=max_size,
        precision=64,
        # Serial, repeatable and offline.
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=case["seed"],
        update=False,
        temp_equation_file=True,
        progress=False,
        verbosity=0,
    )
    x, weights = np.array(case["x"]), np.array(case["weights"]) if "weights" in case else None
    names = [f"x{place + 1}" for place in range(x.shape[1])]
    model.fit(x, np.array(case["y"]), weights=weights, variable_names=names)
    front = model.equations_
    answers = {"formula": model.get_best(), "accurate": front.loc[front["loss"].idxmin()]}
    found: dict[str, Any] = {name: _text(row["equation"]) for name, row in answers.items()}
    return found | ({"front": list(map(_text, front["equation"]))} if case.get("front") else {})


def _text(equation: object) -> str:
    return str(equation).replace("^", "**")


def warm_up(operators: dict[str, Any], budget: dict[str, int], weighted: bool) -> None:
    """Operators are defined only here: Julia would compile again after each new definition."""
    unary = [DEFINITIONS.get(name, name) for name in operators["unary_operators"]]
    x = np.linspace(-3, 3, 30)
    case = {"seed": 0, "x": x[:, None], "y": x * np.sin(1.7 * x) + 0.3}
    search(case, operators | {"unary_operators": unary}, **budget | {"iterations": 2})
    if weighted:
        search(case | {"weights": np.ones(30)}, operators, **budget | {"iterations": 2})


def found_earlier(kept: Path, key: list[Any]) -> list[dict[str, Any]]:
    saved = json.loads(kept.read_text()) if kept.exists() else {}
    return saved["found"] if saved.get("key") == key else []


def main(cases_file: str, formulas_file: str, kept_file: str, recipe: str) -> None:
    cases, settings = json.loads(Path(cases_file).read_text()), json.loads(recipe)
    operators, budget = OPERATORS[settings["operators"]], settings["budget"]
    print("Compiling PySR, which takes a few minutes and is left out of the timings", flush=True)
    warm_up(operators, budget, any("weights" in case for case in cases))
    kept, key = Path(kept_file), [settings, cases]
    if found := found_earlier(kept, key):
        print(f"Resuming after case {len(found)}", flush=True)
    for done, case in enumerate(cases[len(found) :], start=len(found) + 1):
        start, cpu_start = time.perf_counter(), time.process_time()
        answers = search(case, operators, **budget)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        found.append({"case": case["case"], **answers, "seconds": seconds, "cpu_seconds": cpu})
        partial = kept.with_suffix(".partial")
        partial.write_text(json.dumps({"key": key, "found": found}))
        partial.replace(kept)
        print(
            f"case {done}/{len(cases)}, {timedelta(seconds=round(seconds * (len(cases) - done)))} "
            f"left; {answers['formula']} in {cpu:.1f} CPU-s",
            flush=True,
        )
    Path(formulas_file).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
