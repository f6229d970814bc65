"""Run a researcher's own design or regressor on the studies' functions, one case at a time.

Neither is ever given a true function, or another case's measurements. A fault in the researcher's
code fails its case and is logged, so that one odd function does not end a run. If every case
fails, the method is broken and the job stops.
"""

import copy
import inspect
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy

from askfit.errors import AskfitError
from askfit.expr.operators import SOFTLOG_EPSILON
from askfit.expr.parser import FormulaError, parse
from askfit.expr.tree import Node
from askfit.pipeline.methods import own_traceback
from askfit.pipeline.predictions import read_formula
from askfit.progress import Progress
from askfit.seeds import derive_seed, random_stream
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Measure, checked_points
from askfit.studies.common.symbolic_metrics import canonical_skeleton, tree_edit_distance

log = logging.getLogger(__name__)

MAX_LOGGED_FAILURES = 20  # A job logs the tracebacks of this many cases, and counts the rest.


class Failures:
    """This logs the cases on which a method fails, and stops the job if it fails on all."""

    def __init__(self, reference: str) -> None:
        self.reference, self.count, self.first = reference, 0, ""

    def add(self, case: int, error: BaseException) -> str:
        """Log one failed case, and return a line that says why it failed."""
        reason = f"{type(error).__name__}: {error}"
        self.count, self.first = self.count + 1, self.first or reason
        if self.count <= MAX_LOGGED_FAILURES:
            log.warning("%s failed on case %d.\n%s", self.reference, case, own_traceback(error))
        return reason

    def stop_if_all(self, cases: int) -> None:
        """Raise an error if all of the `cases` so far have failed."""
        if self.count == cases:
            raise AskfitError(f"{self.reference} failed on every case, first with {self.first}")

    def report(self, cases: int) -> None:
        """Log how many of all the `cases` have failed."""
        self.stop_if_all(cases)
        if self.count:
            log.warning("%s failed on %d of %d cases.", self.reference, self.count, cases)


class OwnDesign:
    """This makes a `Design` of a function `f(x, y, bounds, n, rng)` that gives the next points.

    It asks for `step` points at a time. The x of a case that fails is NaN from then on.
    """

    def __init__(self, function: Callable[..., Any], reference: str, step: int) -> None:
        self.function, self.step = function, step
        self.failures, self.cases = Failures(reference), 0

    def __call__(
        self, measure: Measure, rows: int, points: int, limit: float, seed: int
    ) -> np.ndarray:
        """Run the design on `rows` functions, and return its x, with shape (rows, points, 1)."""
        x, y = np.full((rows, points, 1), np.nan), np.full((rows, points), np.nan)
        running = {row: random_stream(seed, "design", row) for row in range(rows)}
        for done in range(0, points, self.step):
            new = slice(done, min(done + self.step, points))
            for row, rng in list(running.items()):
                # Copies keep the function from reaching the other cases through an array's base.
                measured = x[row, :done].copy(), y[row, :done].copy()
                bounds, n = np.array([[-limit, limit]]), new.stop - done
                try:
                    returned = self.function(*measured, bounds.copy(), n, rng)
                    x[row, new] = checked_points(returned, n, bounds)
                except (Exception, SystemExit) as error:
                    self.failures.add(self.cases + row, error)
                    del running[row]
            y[:, new] = measure(x[:, new])
        self.cases += rows
        self.failures.stop_if_all(self.cases)
        return x

    def without_failed_cases(self, chunks: Iterable[Corpus]) -> Iterator[Corpus]:
        """Yield the chunks that this design has measured, with no finite y in a failed case."""
        for chunk in chunks:
            failed = np.isnan(chunk.x).any(axis=(1, 2))
            y = np.where(failed[:, None], np.nan, chunk.y)
            yield replace(chunk, x=np.nan_to_num(chunk.x), y=y)
        self.failures.report(self.cases)


class Prediction(NamedTuple):
    """This is what a regressor predicts for one case. All is NaN or None if it failed."""

    at_given: np.ndarray  # (points,) is its y at the points that it was fitted to.
    at_scored: np.ndarray  # (scoring points,)
    tree: Node | None = None  # This is its formula, if it has one that can be read.
    fault: str = ""


def score_regressor(
    source: Any, reference: str, cases: Corpus, seed: int, srne_x_limit: float | None
) -> pd.DataFrame:
    """Fit a new regressor to each case, and return a row of scores for each.

    `source` is a class, a function without arguments or an unfitted regressor. For a test set of
    SRNE, `srne_x_limit` is the largest |x| of its corpus, and for one of QUOSR it is None. Numeric
    scores come from `predict`. Only a regressor that has `sympy()` gets the symbolic ones.
    """
    failures, progress, rows = Failures(reference), Progress("case", len(cases)), []
    is_symbolic, true_y = False, cases.y_score
    for case in range(len(cases)):
        x, y, x_score = cases.x[case], cases.y[case], cases.x_score[case]
        prediction = Prediction(y * np.nan, true_y[case] * np.nan, fault="no y was measured")
        try:
            regressor = _new_regressor(source, derive_seed(seed, case) % 2**32)
            is_symbolic |= hasattr(regressor, "sympy")
            if np.isfinite(y).any():  # Otherwise the design has failed on this case.
                prediction = _predict(regressor, x, y, x_score, soft_log=srne_x_limit is None)
        except (Exception, SystemExit) as error:
            prediction = prediction._replace(fault=failures.add(case, error))
        if srne_x_limit is None:
            scores = _quosr_scores(prediction, parse(cases.target[case]), true_y[case])
        else:
            inside = (abs(x_score) <= srne_x_limit).all(axis=-1)
            scores = _srne_scores(prediction, parse(cases.form[case]), y, true_y[case], inside)
        rows.append(
            {"case": case, "target": cases.target[case], "fault": prediction.fault} | scores
        )
        progress.update(case + 1)
    failures.report(len(cases))
    table = pd.DataFrame(rows)
    return table if is_symbolic else table.drop(columns=["skeleton_match", "ted"], errors="ignore")


def _new_regressor(source: Any, seed: int) -> Any:
    """Return an unfitted regressor, seeded wherever the researcher has left its seed open."""
    np.random.seed(seed)
    is_instance = hasattr(source, "fit") and not inspect.isclass(source)
    return copy.deepcopy(source) if is_instance else source()


def _predict(
    regressor: Any, x: np.ndarray, y: np.ndarray, x_score: np.ndarray, soft_log: bool
) -> Prediction:
    """Fit the regressor to the points whose y is finite, and return what it predicts."""
    is_finite, is_scored = np.isfinite(y), np.isfinite(x_score).all(axis=1)
    regressor.fit(x[is_finite], y[is_finite])
    at_given, at_scored = np.full(len(x), np.nan), np.full(len(x_score), np.nan)
    for values, points, chosen in [(at_given, x, is_finite), (at_scored, x_score, is_scored)]:
        values[chosen] = np.reshape(regressor.predict(points[chosen]), chosen.sum())
    if not hasattr(regressor, "sympy"):
        return Prediction(at_given, at_scored)
    formula = sympy.sympify(regressor.sympy(), strict=True)
    if len(formula.free_symbols) > 1:
        raise ValueError(f"sympy() returned {formula}, which has more than one symbol")
    if soft_log:
        formula = formula.replace(sympy.log, _as_protected_log)
    text = str(formula.xreplace({symbol: sympy.Symbol("x") for symbol in formula.free_symbols}))
    try:
        return Prediction(at_given, at_scored, read_formula(text, soft_log))
    except FormulaError as error:
        log.warning("The formula %.200s counts as invalid in the symbolic scores: %s", text, error)
        return Prediction(at_given, at_scored, fault=f"its formula cannot be read: {error}")


def _as_protected_log(argument: sympy.Expr) -> sympy.Expr:
    """Write log(|u|) and log(u**2 + 1e-5) with log(u), which QUOSR's skeletons have for both."""
    offset, rest = argument.as_coeff_Add()
    coefficient, factor = rest.as_coeff_Mul()
    if math.isclose(offset, SOFTLOG_EPSILON) and factor.is_Pow and factor.exp == 2:
        return 2 * sympy.log(sympy.sqrt(abs(coefficient)) * factor.base)
    if not offset and isinstance(factor, sympy.Abs):
        return sympy.log(coefficient * factor.args[0])
    return sympy.log(argument)


def _quosr_scores(prediction: Prediction, skeleton: Node, y: np.ndarray) -> dict[str, Any]:
    """Return the metrics of `quosr.scoring`, given the true skeleton and the y to score against."""
    predicted, tree = prediction.at_scored, prediction.tree
    matches = tree is not None and canonical_skeleton(tree) == canonical_skeleton(skeleton)
    return {
        "solved": metrics.solved(y, predicted),
        "r2": metrics.r2(y, predicted),
        "isclose": metrics.isclose(y, predicted),
        "skeleton_match": matches,
    }


def _srne_scores(
    prediction: Prediction, truth: Node, given_y: np.ndarray, y: np.ndarray, inside: np.ndarray
) -> dict[str, Any]:
    """Return the metrics of `srne.scoring`. `inside` marks the y within the measured range."""
    is_valid = bool(np.isfinite(prediction.at_given).all())
    predicted = prediction.at_scored if is_valid else y * np.nan
    return {
        "valid": is_valid,
        "exact": metrics.exact(y, predicted, spread=float(np.std(given_y))),
        "ted": tree_edit_distance(truth, prediction.tree if is_valid else None),
        "mse": metrics.mse(y[inside], predicted[inside]),
        "nmse": metrics.nmse(y[inside], predicted[inside]),
        "one_minus_r2": metrics.one_minus_r2(y[inside], predicted[inside]),
    }
