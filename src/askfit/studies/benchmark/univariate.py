"""The rows that the engine is tested on, and the share of them that its peers get too.

Scoring predictions against the truth, the same way for the engine and its peers.

The engine on the test rows, and the designs that choose its points.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from askfit.api.experiments import run_queries
from askfit.api.suggestions import Suggester, as_box
from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.progress import Progress
from askfit.search.univariate.forms import form_key, read_form
from askfit.search.univariate.proposer import Proposer
from askfit.search.univariate.searcher import usual_sources
from askfit.seeds import random_stream
from askfit.studies.common import metrics as errors
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Instrument, fixed_design, run_experiment, spread
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.settings import QuosrCorpus


def generated_rows(settings: QuosrCorpus, seed: int, count: int) -> Corpus:
    """Test functions of SymbolicGPT's kind, from draws that no training has."""
    return held_out_rows(settings, seed, "engine_test", count)


def contest(rows: Corpus, every: int, noise: float, x_limit: float, seed: int) -> Corpus:
    """Rows 0, `every` and so on, with noisy y. Every level scales the same draws."""
    draws = random_stream(seed, "noise").standard_normal(rows.y.shape)[::every]
    cases = rows[::every]
    return replace(cases, y=cases.y + noise_sd(cases, noise, x_limit)[:, None] * draws)


def noise_sd(cases: Corpus, noise: float, x_limit: float) -> np.ndarray:
    """(cases,) in y's units, for noise that is a share of each function's spread."""
    return noise * spread(cases.functions, x_limit)


def score_predictions(cases: Corpus, predicted: np.ndarray) -> pd.DataFrame:
    """One row a case, against the noise-free y. `predicted`: (rows, scoring points)."""
    pairs = list(zip(cases.y_score, predicted, strict=True))
    return pd.DataFrame(
        {
            "case": np.arange(len(cases)),
            "equation": np.arange(len(cases)),
            "points": np.isfinite(cases.y).sum(axis=1),
            "solved": [errors.solved(*pair) for pair in pairs],
            "r2": [errors.r2(*pair) for pair in pairs],
        }
    )


INSIDE_POINTS = 100
STRATEGY_OF = {"committee": "committee", "query": "quosr"}  # by arm; the others are fixed designs


def evaluate_engine(
    cases: Corpus, proposer: Proposer, effort: float, network: bool
) -> pd.DataFrame:
    """The time is that of a whole fit, with its table of candidates. Compiling is left out."""
    library = proposer.likeliest_forms if network else proposer.commonest_forms
    options = Options(effort=effort, proposer=proposer, sources=usual_sources(library))
    fit(Dataset.of(np.arange(9.0), np.arange(9.0) ** 0.7), options)
    models, seconds, progress = [], [], Progress("case", len(cases))
    for data in map(_known, cases.x, cases.y):
        started = time.process_time()
        models.append(fit(data, options).chosen if len(data) > 1 else None)
        seconds.append(time.process_time() - started)
        progress.update(len(seconds))
    arm = "engine" if network else "no_network"
    table = _scored(cases, models).assign(arm=arm, protocol=f"effort_{effort:g}", seconds=seconds)
    return table.assign(seen=[_is_listed(skeleton, proposer) for skeleton in cases.target])


def _is_listed(skeleton: str, proposer: Proposer) -> bool:
    try:
        return form_key(read_form(skeleton)) in proposer.log_prior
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
        strategy, box = STRATEGY_OF[arm], as_box((-x_limit, x_limit))
        advisers = (
            Suggester(box, strategy, weights[strategy], Options(seed=case))
            for case in range(len(cases))
        )
        tables = (_ask(cases[i : i + 1], draws[i], adviser) for i, adviser in enumerate(advisers))
    else:
        x, y = run_experiment(fixed_design(arm), cases.functions, budget, x_limit, seed, noise)
        tables = (_known(*row) for row in zip(x, y, strict=True))
    models, progress = [], Progress("case", len(cases))
    for data in tables:
        models.append(fit(data, Options(proposer=proposer)).chosen if len(data) > 1 else None)
        progress.update(len(models))
    inside = np.linspace(-x_limit, x_limit, INSIDE_POINTS)[:, None]
    pairs = zip(cases.functions(inside), models, strict=True)
    r2_inside = [errors.r2(y, model.predict(inside)) if model else 0.0 for y, model in pairs]
    return _scored(cases, models).assign(arm=arm, points=budget, noise=noise, r2_inside=r2_inside)


def _ask(case: Corpus, draws: np.ndarray, adviser: Suggester) -> Dataset:
    measure = Instrument(case.functions, adviser.box.ranges[0].high, draws[None])
    return run_queries(lambda x: measure(np.full((1, 1, 1), x))[0, 0], adviser, len(draws))


def _known(X: np.ndarray, y: np.ndarray) -> Dataset:
    return Dataset.of(X[np.isfinite(y)], y[np.isfinite(y)])


def _scored(cases: Corpus, models: list[Model | None]) -> pd.DataFrame:
    pairs = zip(models, cases.x_score, strict=True)
    predicted = np.array([model.predict(X) if model else X[:, 0] * np.nan for model, X in pairs])
    texts = [model.text() if model else "" for model in models]
    return score_predictions(cases, predicted).assign(predicted=texts, seed=0)
