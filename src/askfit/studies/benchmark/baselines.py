"""Prepare problems for the baselines, PySR and Operon, and score the formulas that they return.

A baseline runs in its own job, which reads points from a JSON file and writes formulas as text.

In distribution, it gets the same univariate cases as askfit, and is scored in the same way.

Out of distribution, it gets the multivariate laws, the benchmark formulas and NIST's problems, with
every help that is cheap to give. Columns are scaled to be near 1, each formula on its Pareto front
is refitted in double precision, and a problem counts as solved if any of those formulas solves it.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from askfit.dataset import Dataset
from askfit.expr.program import Functions, evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import Node, apply, number, shared, with_shared
from askfit.io.reading import read_measurements
from askfit.seeds import derive_seed
from askfit.solve.covariance import Covariance
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate
from askfit.studies.benchmark.multivariate import MIN_MAGNITUDE, Case
from askfit.studies.benchmark.public_data import MAX_RSS_RATIO, formula_problems
from askfit.studies.benchmark.univariate import score_predictions
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.exchange import read_formula

# This maps each protocol to the key of its formula in a baseline's JSON. `default` is the
# baseline's own choice, and `accurate` is its formula with the lowest error.
PROTOCOLS = {"default": "formula", "accurate": "accurate"}
REFIT_SETTINGS = SolverSettings(max_iterations=100, tolerance=1e-10)
NEGLIGIBLE = 1e-4  # A refit leaves needless constants about this small, so they are tried as zero.


class Refit(NamedTuple):
    """A `Refit` is a baseline's formula, converted to the problem's original units."""

    tree: Node
    size: int  # This counts the constants that the data can identify (the Jacobian's rank).


class Problem(NamedTuple):
    """A `Problem` is one out-of-distribution table, with the way to score a Pareto front on it."""

    labels: dict[str, Any]  # These columns identify the problem in the table of scores.
    X: np.ndarray  # (rows, variables)
    y: np.ndarray  # (rows,)
    score: Callable[[Sequence[Refit]], dict[str, Any]]
    has_relative_errors: bool = False

    @property
    def scales(self) -> np.ndarray:
        """Return the power of ten that brings each column of X, and last y, near 1.

        A column whose median magnitude lies between 0.1 and 10 keeps its scale.
        """
        columns = np.abs(np.column_stack([self.X, self.y])).T
        return 10 ** np.trunc([np.log10(np.median(c[c > 0])) if c.any() else 0 for c in columns])


def score_baseline(
    cases: Corpus, answers: list[dict[str, Any]], arm: str, noise: float
) -> pd.DataFrame:
    """Score a baseline's in-distribution answers, with one row for each case and protocol.

    Both protocols take their formula from one search, so each is charged all of its CPU time.
    """
    by_case = {answer["case"]: answer for answer in answers}
    ordered = [by_case[case] for case in range(len(cases))]
    seconds = [answer["cpu_seconds"] for answer in ordered]
    tables = []
    for protocol, key in PROTOCOLS.items():
        trees = [read_formula(answer[key]) for answer in ordered]
        scores = score_predictions(cases, Functions.of(trees)(cases.x_score))
        texts = [to_text(tree) for tree in trees]
        tables.append(scores.assign(protocol=protocol, predicted=texts, seconds=seconds))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(arm=arm, test_set="contest", noise=noise, seed=0)


def out_of_distribution_problems(
    multivariate: Sequence[Sequence[Case]], files: Mapping[str, Path], seed: int
) -> list[Problem]:
    """Return the multivariate cases, followed by any benchmark formulas and NIST problems.

    `multivariate` has one list of cases for each condition. `files` may have the keys `formulas`
    and `nist`, as in the config's `engine.test`.
    """
    problems = []
    for cases in multivariate:
        for index, case in enumerate(cases):
            labels = {"test_set": "several", "subset": case.law.suite, "case": index}
            labels |= {"equation": index, "points": len(case.y), "noise": case.noise, "seed": 0}
            score = partial(_any_recovers, case)
            problems.append(Problem(labels, case.X, case.y, score, has_relative_errors=True))
    if "formulas" in files:
        for name, X, y, is_exact in formula_problems(files["formulas"], seed):
            labels = {"test_set": "formulas", "subset": name}
            problems.append(Problem(labels, X, y, partial(_any_exact, is_exact)))
    if "nist" in files:
        problems.extend(_nist_problems(files["nist"]))
    return problems


def _nist_problems(folder: Path) -> Iterator[Problem]:
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        data = read_measurements(folder / f"{name}.csv").data
        score = partial(_any_close_and_small, data, certified)
        yield Problem({"test_set": "nist", "subset": name}, data.X, data.y, score)


def _any_recovers(case: Case, front: Sequence[Refit]) -> dict[str, Any]:
    return {"recovered": any(case.is_recovered_by(refit.tree) for refit in front)}


def _any_exact(is_exact: Callable[[Node], bool], front: Sequence[Refit]) -> dict[str, Any]:
    return {"exact": any(is_exact(refit.tree) for refit in front)}


def _any_close_and_small(
    data: Dataset, certified: Mapping[str, Any], front: Sequence[Refit]
) -> dict[str, Any]:
    """Say whether a formula with no more constants than NIST's model fits nearly as well."""
    small = (refit.tree for refit in front if refit.size <= len(certified["parameters"]))
    rss = (np.sum((evaluate(tree, data.X) - data.y) ** 2) for tree in small)
    return {"close_and_small": any(r <= MAX_RSS_RATIO * certified["certified_rss"] for r in rss)}


def export_problems(problems: Sequence[Problem], every: int, seed: int) -> list[dict[str, Any]]:
    """Return the scaled points that a baseline is given, ready to be written as JSON.

    A slow baseline gets only one multivariate law in `every`. The chosen position shifts from each
    block of `every` laws to the next, so that suites with the same order give different laws. Such
    a subsample includes generated laws only if there is no other suite.
    """
    suites = {problem.labels["subset"] for problem in problems if "case" in problem.labels}
    skip_generated = every > 1 and len(suites) > 1
    rows = []
    for index, problem in enumerate(problems):
        case = problem.labels.get("case", 0)
        is_sampled = (case + case // every) % every == 0
        if not is_sampled or (skip_generated and problem.labels["subset"] == "generated"):
            continue
        scales = problem.scales
        X, y = problem.X / scales[:-1], problem.y / scales[-1]
        row: dict[str, Any] = {"case": index, "seed": derive_seed(seed, index) % 2**31}
        row |= {"front": True, "x": X.tolist(), "y": y.tolist(), "noise_sd": 0.0}
        if problem.has_relative_errors:  # Without weights, a few large y would decide the fit.
            row["weights"] = (np.maximum(np.abs(y), np.median(np.abs(y)) or 1.0) ** -2.0).tolist()
        rows.append(row)
    return rows


@np.errstate(all="ignore")
def score_fronts(problems: Sequence[Problem], answers: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Refit and score a baseline's Pareto fronts, with one row for each problem that it got."""
    rows = []
    for answer in answers:
        problem = problems[answer["case"]]
        front = [
            refit
            for text in answer["front"]
            for tree in _with_and_without_offset(read_formula(text))
            for refit in _refits(tree, problem)
        ]
        rows.append(problem.labels | problem.score(front) | {"seconds": answer["cpu_seconds"]})
    return pd.DataFrame(rows)


def _with_and_without_offset(tree: Node) -> list[Node]:
    """Return the tree, and also the tree without an added number, which Operon always appends."""
    has_offset = tree.op == "add" and any(arg.op == "num" for arg in tree.args)
    return [tree, *(arg for arg in tree.args if has_offset and arg.op != "num")]


def _refits(tree: Node, problem: Problem) -> Iterator[Refit]:
    """Yield the formula with its original constants, refitted, and with tiny constants zeroed.

    It is refitted under equal errors, and also under relative errors if the problem has those.
    """
    values: list[float] = []
    scales = problem.scales

    def parametrise(node: Node) -> Node:
        """Undo the scaling of each variable, and free every number that is not an exponent."""
        if node.op == "var":
            return apply("div", node, number(scales[int(node.value)]))
        if node.op == "num":
            values.append(node.value)
            return shared(len(values) - 1)
        if node.op == "pow" and node.args[1].op == "num":
            return apply("pow", parametrise(node.args[0]), node.args[1])
        return node._replace(args=tuple(map(parametrise, node.args)))

    template = apply("mul", number(scales[-1]), parametrise(tree))
    if not np.isfinite(values).all():
        return
    magnitudes, guess = np.abs(problem.y), np.array([values])
    weightings = [np.full(len(magnitudes), 1 / scales[-1])]
    if problem.has_relative_errors:
        floor = MIN_MAGNITUDE * (np.median(magnitudes) or 1.0)
        weightings.append(1 / np.maximum(magnitudes, floor))
    for weights in weightings:
        fitted = solve(separate(template), (problem.X, problem.y, weights), guess, REFIT_SETTINGS)
        size = Covariance.of(fitted.jacobian).factor.shape[1]
        pruned = fitted.constants * (np.abs(fitted.constants) > NEGLIGIBLE)
        for constants in (guess[0], fitted.constants, pruned):
            yield Refit(with_shared(template, dict(enumerate(map(number, constants)))), size)
