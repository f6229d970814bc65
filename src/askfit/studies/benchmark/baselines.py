"""Scoring the formulas that PySR and Operon found.

PySR and Operon away from askfit's home ground: what they are given, and how they are scored.

They get every help that is cheap. Columns are brought near 1, each formula of their fronts is
refitted in double precision, and a case counts as solved if any of those solves it.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from askfit.expr.program import Functions, evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import Node, apply, number, shared, with_shared
from askfit.io.reading import read_measurements
from askfit.seeds import derive_seed
from askfit.solve.covariance import Covariance
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate
from askfit.studies.benchmark.multivariate import Case
from askfit.studies.benchmark.public_data import formula_problems
from askfit.studies.benchmark.univariate import score_predictions
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.exchange import read_formula

PROTOCOLS = {"default": "formula", "accurate": "accurate"}  # each one's key in a peer's JSON


def score_peer(cases: Corpus, found: list[dict[str, Any]], arm: str, noise: float) -> pd.DataFrame:
    """One row a case and protocol. Both answers come from one search, and are charged all of it."""
    by_case = {row["case"]: row for row in found}
    rows, tables = [by_case[case] for case in range(len(cases))], []
    for protocol, key in PROTOCOLS.items():
        trees = [read_formula(row[key]) for row in rows]
        scores = score_predictions(cases, Functions.of(trees)(cases.x_score))
        tables.append(
            scores.assign(
                protocol=protocol,
                predicted=[to_text(tree) for tree in trees],
                seconds=[row["cpu_seconds"] for row in rows],
            )
        )
    table = pd.concat(tables, ignore_index=True)
    return table.assign(arm=arm, test_set="contest", noise=noise, seed=0)


REFIT = SolverSettings(max_iterations=100, tolerance=1e-10)
RUNG = 1e-4  # a refit leaves idle terms this small. They are also tried as zero


class Refit(NamedTuple):
    """A peer's formula in the problem's own units."""

    tree: Node
    size: int  # of its constants, those that the data tell apart


class Problem(NamedTuple):
    """What a peer is given, and how its front is scored."""

    labels: dict[str, Any]
    X: np.ndarray
    y: np.ndarray
    is_relative: bool  # whether its errors are
    score: Callable[[Sequence[Refit]], dict[str, Any]]

    @property
    def units(self) -> np.ndarray:
        """Powers of ten for the columns of X and for y. A column that is near 1 stays as it is."""
        columns = np.abs(np.column_stack([self.X, self.y])).T
        return 10 ** np.trunc([np.log10(np.median(c[c > 0])) if c.any() else 0 for c in columns])


def problems_of(
    several: Sequence[Sequence[Case]], files: Mapping[str, Path], seed: int
) -> list[Problem]:
    """Each condition's laws of several variables, and then the `formulas` and `nist` of one."""
    problems = []
    for place, case in (pair for cases in several for pair in enumerate(cases)):
        labels = {"test_set": "several", "subset": case.law.suite, "case": place, "equation": place}
        labels |= {"points": len(case.y), "noise": case.noise, "seed": 0}
        problems.append(Problem(labels, case.X, case.y, True, partial(_recovers, case)))
    for name, X, y, is_exact in (
        formula_problems(files["formulas"], seed) if "formulas" in files else ()
    ):
        labels = {"test_set": "formulas", "subset": name}
        problems.append(Problem(labels, X, y, False, partial(_any_exact, is_exact)))
    return problems + (list(_nist(files["nist"])) if "nist" in files else [])


def _nist(folder: Path) -> Iterator[Problem]:
    for name, known in json.loads((folder / "certified.json").read_text()).items():
        data = read_measurements(folder / f"{name}.csv").data
        score = partial(
            _comes_close, data.X, data.y, known["certified_rss"], len(known["parameters"])
        )
        yield Problem({"test_set": "nist", "subset": name}, data.X, data.y, False, score)


def _recovers(case: Case, front: Sequence[Refit]) -> dict[str, Any]:
    return {"recovered": any(case.is_recovered_by(refit.tree) for refit in front)}


def _any_exact(is_exact: Callable[[Node], bool], front: Sequence[Refit]) -> dict[str, Any]:
    return {"exact": any(is_exact(refit.tree) for refit in front)}


def _comes_close(
    X: np.ndarray, y: np.ndarray, rss: float, size: int, front: Sequence[Refit]
) -> dict[str, Any]:
    small = (refit.tree for refit in front if refit.size <= size)
    return {"close_and_small": any(np.sum((evaluate(t, X) - y) ** 2) <= 2 * rss for t in small)}


def exported(problems: Sequence[Problem], every: int, seed: int) -> list[dict[str, Any]]:
    """For a peer's JSON. Of the laws of several variables, it has one in `every`.

    The pick moves on from one run of them to the next, so that like suites give other laws. It
    takes generated laws only if there are no others.
    """
    rows, suites = [], {p.labels["subset"] for p in problems if "case" in p.labels}
    for place, problem in enumerate(problems):
        case, is_own = problem.labels.get("case", 0), problem.labels["subset"] == "generated"
        if (case + case // every) % every or (every > 1 and is_own and len(suites) > 1):
            continue
        units = problem.units
        y = problem.y / units[-1]
        row: dict[str, Any] = {
            "case": place,
            "seed": derive_seed(seed, place) % 2**31,
            "front": True,
        }
        row |= {"x": (problem.X / units[:-1]).tolist(), "y": y.tolist(), "noise_sd": 0.0}
        if problem.is_relative:  # or a few large y would be all that counts
            row["weights"] = (np.maximum(np.abs(y), np.median(np.abs(y)) or 1.0) ** -2.0).tolist()
        rows.append(row)
    return rows


@np.errstate(all="ignore")
def score_fronts(problems: Sequence[Problem], found: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """One row for each problem that the peer searched."""
    rows = []
    for answer in found:
        problem = problems[answer["case"]]
        front = [
            refit
            for text in answer["front"]
            for tree in _variants(read_formula(text))
            for refit in _refits(tree, problem)
        ]
        rows.append(problem.labels | problem.score(front) | {"seconds": answer["cpu_seconds"]})
    return pd.DataFrame(rows)


def _variants(tree: Node) -> list[Node]:
    """Also without an added number, since Operon gives every formula one."""
    is_sum = tree.op == "add" and any(arg.op == "num" for arg in tree.args)
    return [tree, *(arg for arg in tree.args if is_sum and arg.op != "num")]


def _refits(tree: Node, problem: Problem) -> Iterator[Refit]:
    """As the peer left it, and refitted: under equal errors, and relative ones if they are such."""
    values: list[float] = []
    units = problem.units

    def freed(node: Node) -> Node:
        if node.op == "var":
            return apply("div", node, number(units[int(node.value)]))
        if node.op == "num":
            values.append(node.value)
            return shared(len(values) - 1)
        if node.op == "pow" and node.args[1].op == "num":
            return apply("pow", freed(node.args[0]), node.args[1])
        return node._replace(args=tuple(map(freed, node.args)))

    template = apply("mul", number(units[-1]), freed(tree))
    if not np.isfinite(values).all():
        return
    sizes, start = np.abs(problem.y), np.array([values])
    relative = 1 / np.maximum(sizes, 1e-3 * (np.median(sizes) or 1.0))
    for weights in [np.full(len(sizes), 1 / units[-1]), *[relative] * problem.is_relative]:
        found = solve(separate(template), (problem.X, problem.y, weights), start, REFIT)
        size = Covariance.of(found.jacobian).factor.shape[1]
        for constants in (
            start[0],
            found.constants,
            found.constants * (np.abs(found.constants) > RUNG),
        ):
            yield Refit(with_shared(template, dict(enumerate(map(number, constants)))), size)
