"""The engine on the test rows, and the designs that choose its points."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from askfit.api.experiments import inquire
from askfit.api.suggestions import Adviser
from askfit.data.corpus import Corpus
from askfit.data.experiment import Instrument, fixed_design, run_experiment
from askfit.engine.discovery import discover_formulas
from askfit.engine.forms import key
from askfit.engine.formula import Formula
from askfit.engine.points import Points
from askfit.engine.proposer import Proposer
from askfit.engine.span import Span
from askfit.engine_study.corpus import skeleton_form
from askfit.engine_study.scoring import score_predictions
from askfit.metrics import errors
from askfit.progress import Progress
from askfit.seeds import random_stream

INSIDE_POINTS = 100
STRATEGY_OF = {"committee": "committee", "query": "quosr"}  # by arm; the others are fixed designs


def evaluate_engine(
    cases: Corpus, proposer: Proposer, effort: float, network: bool
) -> pd.DataFrame:
    """The time is that of a whole fit, with its table of candidates. Compiling is left out."""
    tables = [_known(x[:, 0], y) for x, y in zip(cases.x, cases.y, strict=True)]
    discover_formulas(Points.of(np.arange(9.0), np.arange(9.0) ** 0.7), proposer, 0.1, 0)
    formulas, seconds, progress = [], [], Progress("case", len(cases))
    for points in tables:
        started = time.process_time()
        enough = len(points) > 1
        formulas.append(
            discover_formulas(points, proposer, effort, 0, network).chosen if enough else None
        )
        seconds.append(time.process_time() - started)
        progress.update(len(seconds))
    arm = "engine" if network else "no_network"
    table = _scored(cases, formulas).assign(arm=arm, protocol=f"effort_{effort:g}", seconds=seconds)
    return table.assign(seen=[_is_listed(skeleton, proposer) for skeleton in cases.target])


def _is_listed(skeleton: str, proposer: Proposer) -> bool:
    try:
        return key(skeleton_form(skeleton)) in proposer.places
    except ValueError:  # a test file may use what no form has
        return False


def evaluate_design(
    cases: Corpus,
    arm: str,
    condition: tuple[int, float],
    x_limit: float,
    weights: dict[str, Path],
    seed: int,
) -> pd.DataFrame:
    """`condition` is the points and the noise. Every arm's k-th answer meets the same noise."""
    (budget, noise), proposer = condition, Proposer.load(weights["committee"])
    if arm in STRATEGY_OF:
        draws = noise * random_stream(seed, "noise").standard_normal((budget, len(cases))).T
        strategy, span = STRATEGY_OF[arm], Span(-x_limit, x_limit)
        tables = (
            _ask(
                cases[case : case + 1],
                draws[case],
                Adviser(span, strategy, weights[strategy], case),
            )
            for case in range(len(cases))
        )
    else:
        x, y = run_experiment(fixed_design(arm), cases.functions, budget, x_limit, seed, noise)
        tables = (_known(*row) for row in zip(x[..., 0], y, strict=True))
    formulas, progress = [], Progress("case", len(cases))
    for points in tables:
        enough = len(points) > 1
        formulas.append(discover_formulas(points, proposer, 1.0, 0).chosen if enough else None)
        progress.update(len(formulas))
    inside = np.linspace(-x_limit, x_limit, INSIDE_POINTS)
    pairs = zip(cases.functions(inside[:, None]), formulas, strict=True)
    r2_inside = [errors.r2(truth, found(inside)) if found else 0.0 for truth, found in pairs]
    return _scored(cases, formulas).assign(arm=arm, points=budget, noise=noise, r2_inside=r2_inside)


def _ask(case: Corpus, draws: np.ndarray, adviser: Adviser) -> Points:
    measure = Instrument(case.functions, adviser.span.high, draws[None])
    return inquire(lambda x: measure(np.full((1, 1, 1), x))[0, 0], adviser, len(draws))


def _known(x: np.ndarray, y: np.ndarray) -> Points:
    return Points.of(x[np.isfinite(y)], y[np.isfinite(y)])


def _scored(cases: Corpus, formulas: list[Formula | None]) -> pd.DataFrame:
    pairs = zip(formulas, cases.x_score[..., 0], strict=True)
    predicted = np.array([formula(x) if formula else x * np.nan for formula, x in pairs])
    texts = [formula.text() if formula else "" for formula in formulas]
    return score_predictions(cases, predicted).assign(predicted=texts, seed=0)
