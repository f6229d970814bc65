"""Training the proposer on tables of every size, spacing and noise."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.engine.search.proposals.features import MOST_POINTS, curve_features
from askfit.expr.program import Functions
from askfit.nets.training import Run, mean_over_batches, train
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.engine.settings import ProposerTraining
from askfit.studies.engine.training.matcher import Matcher

FEWEST_POINTS = 5
SIZES_PER_BATCH = 8
CLEAN_SHARE = 0.4
NOISE = (3e-4, 0.2)  # log-uniform, as a share of y's standard deviation
VALIDATION_SHARE = 0.01


class Matching:
    """Cross-entropy of the true form among those of its batch.

    A form's score is lowered by its chance to be in a batch, which leaves the network to learn the
    likelihood ratio alone. Any prior over forms can then be added.
    """

    def __init__(self, matcher: Matcher, rows: Corpus, forms: np.ndarray, shares: Tensor) -> None:
        self.matcher, self.functions, self.ends = matcher, rows.functions, rows.x[..., 0]
        self.forms, self.shares = torch.from_numpy(forms), shares

    def __len__(self) -> int:
        return len(self.forms)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        rng, device = np.random.default_rng(int(torch.randint(2**62, ()))), self.shares.device
        groups = [group for group in np.array_split(rows, SIZES_PER_BATCH) if len(group)]
        features = [_measure(self.functions[group], self.ends[group], rng) for group in groups]
        tables = self.matcher.table(torch.from_numpy(np.concatenate(features)).to(device))
        present, labels = self.forms[rows].to(device).unique(return_inverse=True)
        shares = self.shares[present]
        included = -torch.expm1(len(rows) * torch.log1p(-shares))
        logits = tables @ self.matcher.embed(present).T + (shares / included).log()
        return functional.cross_entropy(logits, labels)

    def mean_loss(self, batch_size: int) -> float:
        return mean_over_batches(self, batch_size)


@np.errstate(all="ignore")
def _measure(functions: Functions, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = len(ends)
    points = round(FEWEST_POINTS * (MOST_POINTS / FEWEST_POINTS) ** (rng.random() ** 0.6))
    x = ends[:, :1] + np.diff(ends) * _spacings(rows, points, rng)
    y = functions(x[..., None])
    level = np.exp(rng.uniform(np.log(NOISE[0]), np.log(NOISE[1]), (rows, 1))) * (
        rng.random((rows, 1)) > CLEAN_SHARE
    )
    known = np.isfinite(y)
    spread = np.where(known, y, 0).std(axis=1, keepdims=True)
    y = y + level * spread * rng.standard_normal(y.shape)
    order = np.argsort(~known, axis=1, kind="stable")  # a point with no value is left out
    x, y = (np.take_along_axis(column, order, axis=1) for column in (x, y))
    return curve_features(x, y, known.sum(axis=1).clip(2))


def _spacings(rows: int, points: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, points) from 0 to 1: random, even, Chebyshev, or crowded toward the low end."""
    random, even = np.sort(rng.random((rows, points))), np.linspace(0, 1, points)
    rate = rng.uniform(1, 6, (rows, 1))
    designs = [random, even, np.sin(even * np.pi / 2) ** 2, np.expm1(rate * even) / np.expm1(rate)]
    return np.choose(rng.choice(4, (rows, 1), p=[0.55, 0.22, 0.11, 0.12]), designs)


def train_proposer(
    corpus: Corpus, counts: Mapping[str, int], settings: ProposerTraining, run: Run
) -> tuple[Matcher, pd.DataFrame]:
    """The trained network and its loss curve. `counts` is the library, by key."""
    matcher = run.new(Matcher, counts, settings)
    forms = pd.Index(list(counts)).get_indexer(pd.Index(corpus.target))
    shares = torch.from_numpy(np.bincount(forms) / len(forms)).float().to(run.device)
    order = random_stream(run.seed, "validation").permutation(len(forms))
    aside, kept = np.split(order, [max(int(VALIDATION_SHARE * len(order)), 2)])
    learn, check = (Matching(matcher, corpus[rows], forms[rows], shares) for rows in (kept, aside))
    return matcher, train(matcher, learn, check, settings, run.seed, run.resume)
