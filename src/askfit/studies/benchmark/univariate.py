"""Benchmark the search in distribution, on functions of one variable of SymbolicGPT's kind.

`evaluate_engine` fits points that are given. A subsample of the same cases, with added noise, is
the test set `contest`, which the baselines get too. `evaluate_design` lets a design choose the
points. Formulas are scored against the noise-free function, beyond the range that was measured.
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
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Instrument, fixed_design, run_experiment, spread
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.settings import QuosrCorpus

INSIDE_POINTS = 100  # `r2_inside` uses a grid of this many points over the measured range.
# This maps each adaptive arm to its strategy in `askfit suggest`. Other arms are fixed designs.
STRATEGY_OF = {"committee": "committee", "query": "quosr"}


def generated_rows(settings: QuosrCorpus, seed: int, count: int) -> Corpus:
    """Generate `count` test functions, from a random stream that no training set uses."""
    return held_out_rows(settings, seed, "engine_test", count)


def noisy_subsample(rows: Corpus, every: int, noise: float, x_limit: float, seed: int) -> Corpus:
    """Return rows 0, `every` and so on, with noise added. Each level scales the same draws."""
    draws = random_stream(seed, "noise").standard_normal(rows.y.shape)[::every]
    cases = rows[::every]
    return replace(cases, y=cases.y + noise_sd(cases, noise, x_limit)[:, None] * draws)


def noise_sd(cases: Corpus, noise: float, x_limit: float) -> np.ndarray:
    """Convert `noise`, a fraction of each function's standard deviation, to y's units: (cases,)."""
    return noise * spread(cases.functions, x_limit)


def score_predictions(cases: Corpus, predicted: np.ndarray) -> pd.DataFrame:
    """Score predictions of shape (cases, scoring points), with one row for each case.

    Both askfit and the baselines are scored by this function.
    """
    pairs = list(zip(cases.y_score, predicted, strict=True))
    return pd.DataFrame(
        {
            "case": np.arange(len(cases)),
            "equation": np.arange(len(cases)),
            "points": np.isfinite(cases.y).sum(axis=1),
            "solved": [metrics.solved(truth, prediction) for truth, prediction in pairs],
            "r2": [metrics.r2(truth, prediction) for truth, prediction in pairs],
        }
    )


def evaluate_engine(
    cases: Corpus, proposer: Proposer, effort: float, use_network: bool
) -> pd.DataFrame:
    """Search each case, and return one row with its scores and CPU seconds.

    Without the network, forms are tried in the order of their counts in the library. The time is
    that of a whole fit, including its table of candidates. `seen` says whether the library has the
    true form.
    """
    library = proposer.likeliest_forms if use_network else proposer.commonest_forms
    options = Options(effort=effort, proposer=proposer, sources=usual_sources(library))
    # This warm-up fit keeps compilation out of the timings.
    fit(Dataset.of(np.arange(9.0), np.arange(9.0) ** 0.7), options)
    models, seconds, progress = [], [], Progress("case", len(cases))
    for data in map(_finite_rows, cases.x, cases.y):
        started = time.process_time()
        models.append(fit(data, options).chosen if len(data) > 1 else None)
        seconds.append(time.process_time() - started)
        progress.update(len(seconds))
    arm, protocol = "engine" if use_network else "no_network", f"effort_{effort:g}"
    table = _score_models(cases, models).assign(arm=arm, protocol=protocol, seconds=seconds)
    return table.assign(seen=[_is_in_library(skeleton, proposer) for skeleton in cases.target])


def _is_in_library(skeleton: str, proposer: Proposer) -> bool:
    try:
        return form_key(read_form(skeleton)) in proposer.log_prior
    except ValueError:  # A user's test file may have a skeleton that no form can express.
        return False


def evaluate_design(
    cases: Corpus,
    arm: str,
    points: int,
    noise: float,
    x_limit: float,
    weights: dict[str, Path],
    seed: int,
) -> pd.DataFrame:
    """Let the design `arm` choose `points` measurements of each case, and score the fit to them.

    `noise` is a fraction of each function's standard deviation, and the k-th measurement gets the
    same error in every arm. `weights` maps each strategy to the checkpoint of its network.
    """
    proposer = Proposer.load(weights["committee"])
    if strategy := STRATEGY_OF.get(arm):
        errors = noise * random_stream(seed, "noise").standard_normal((points, len(cases))).T
        suggester = Suggester(as_box((-x_limit, x_limit)), strategy, weights[strategy])
        tables = (
            _query(cases[i : i + 1], errors[i], replace(suggester, options=Options(seed=i)))
            for i in range(len(cases))
        )
    else:
        x, y = run_experiment(fixed_design(arm), cases.functions, points, x_limit, seed, noise)
        tables = (_finite_rows(x[i], y[i]) for i in range(len(cases)))
    models, progress = [], Progress("case", len(cases))
    for data in tables:
        models.append(fit(data, Options(proposer=proposer)).chosen if len(data) > 1 else None)
        progress.update(len(models))
    inside = np.linspace(-x_limit, x_limit, INSIDE_POINTS)[:, None]
    pairs = zip(cases.functions(inside), models, strict=True)
    r2_inside = [metrics.r2(y, model.predict(inside)) if model else 0.0 for y, model in pairs]
    table = _score_models(cases, models)
    return table.assign(arm=arm, points=points, noise=noise, r2_inside=r2_inside)


def _query(case: Corpus, errors: np.ndarray, suggester: Suggester) -> Dataset:
    """Measure one function where the suggester asks, once for each of the `errors`."""
    measure = Instrument(case.functions, suggester.box.ranges[0].high, errors[None])
    return run_queries(lambda x: measure(np.full((1, 1, 1), x))[0, 0], suggester, len(errors))


def _finite_rows(X: np.ndarray, y: np.ndarray) -> Dataset:
    return Dataset.of(X[np.isfinite(y)], y[np.isfinite(y)])


def _score_models(cases: Corpus, models: list[Model | None]) -> pd.DataFrame:
    """Score one model for each case. A case with too few points has None, and counts as failed."""
    pairs = zip(models, cases.x_score, strict=True)
    predicted = np.array([model.predict(X) if model else X[:, 0] * np.nan for model, X in pairs])
    texts = [model.text() if model else "" for model in models]
    return score_predictions(cases, predicted).assign(predicted=texts, seed=0)
