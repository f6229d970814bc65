"""Fit each case with PySR: `run_pysr.py CASES.json FORMULAS.json RECIPE`.

This runs in PySR's own environment, where askfit is not installed, so it trades plain JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from pysr import PySRRegressor


def search(case: dict[str, Any], iterations: int, populations: int, max_size: int) -> str:
    model = PySRRegressor(
        binary_operators=["+", "*", "^"],
        unary_operators=["sin", "cos", "exp", "log"],
        constraints={"^": (-1, 1)},  # as in the paper, an exponent is a number or x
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
    model.fit(np.array(case["x"]), np.array(case["y"]), variable_names=["x1"])
    return str(model.get_best()["equation"]).replace("^", "**")


def main(cases_file: str, formulas_file: str, recipe: str) -> None:
    cases = json.loads(Path(cases_file).read_text())
    budget = json.loads(recipe)["budget"]
    print("Compiling PySR, which takes a few minutes and is left out of the timings", flush=True)
    search(cases[0], **budget | {"iterations": 1})
    found = []
    for done, case in enumerate(cases, start=1):
        start = time.perf_counter()
        formula = search(case, **budget)
        seconds = time.perf_counter() - start
        found.append({"case": case["case"], "formula": formula, "seconds": seconds})
        left = seconds * (len(cases) - done)
        print(f"PySR {done}/{len(cases)}, about {left:.0f} s left: {formula}", flush=True)
    Path(formulas_file).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
