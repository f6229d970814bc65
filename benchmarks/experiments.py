"""How often the intervals cover under each kind of experiment, and how often peaks are found.

    python benchmarks/experiments.py [--tables 500] [--spectra 200] [--seed 0] [KIND ...]

Every fit has the default settings but for the option that is being tested, and for `--effort`.
Table number i of a kind is the same whatever else is run.
"""

import argparse
import time
import warnings

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import binomtest

from askfit import SymbolicRegressor
from askfit.seeds import random_stream
from support.experiments import KINDS, peak_curve, spectrum


def fraction(hits: list[bool]) -> str:
    low, high = binomtest(int(np.sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{np.mean(hits):.1%} [{low:.1%}, {high:.1%}] of {len(hits)}"


def coverage(kind: str, tables: int, seed: int, effort: float) -> None:
    """Print how often the interval of one constant, taken in turn, holds its true value."""
    hits: dict[str, list[bool]] = {}
    for index in range(tables):
        table = KINDS[kind](random_stream(seed, kind, index), index)
        model = SymbolicRegressor(effort=effort, **table.settings)
        model.fit(table.x, table.y, **table.columns)
        name = list(table.truth)[index // 12 % len(table.truth)]
        found = model.params_[name]
        hits.setdefault(table.variant, []).append(found.low <= table.truth[name] <= found.high)
    print(f"{kind}: {fraction([hit for part in hits.values() for hit in part])}")
    for variant, part in hits.items():
        print(f"    {variant}: {fraction(part)}")


def peaks(spectra: int, seed: int, effort: float) -> None:
    """Print how often the fit comes within 1% of the RSS that SciPy reaches from the truth."""
    hits: dict[str, list[bool]] = {}
    for index in range(spectra):
        x, y, shape, truth = spectrum(random_stream(seed, "peaks", index), index)
        lower = np.append(np.tile([0, -np.inf, 0], len(truth) // 3), [-np.inf, -np.inf])
        reference = least_squares(
            lambda values, x=x, y=y, shape=shape: peak_curve(x, shape, values) - y,
            truth,
            bounds=(lower, np.inf),
            x_scale="jac",
        )
        stated = {"shape": shape, "baseline": "linear"} if index // 8 % 2 else {}
        model = SymbolicRegressor(peaks=len(truth) // 3, effort=effort, **stated).fit(x, y)
        rss = np.sum((model.predict(x) - y) ** 2)  # This counts any row that was excluded.
        variant = "shape and baseline " + ("given" if stated else "chosen")
        hits.setdefault(variant, []).append(rss <= 1.01 * 2 * reference.cost)
    print(f"peaks: {fraction([hit for part in hits.values() for hit in part])}")
    for variant, part in hits.items():
        print(f"    {variant}: {fraction(part)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*KINDS, "peaks"])
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--spectra", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for kind in given.kinds:
        started = time.process_time()
        if kind == "peaks":
            peaks(given.spectra, given.seed, given.effort)
        else:
            coverage(kind, given.tables, given.seed, given.effort)
        print(f"    {time.process_time() - started:.0f} s of CPU time", flush=True)
