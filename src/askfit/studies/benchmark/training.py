"""The proposer as torch trains it: a table and a form each become a vector, and matches align.

Training the proposer on tables of every size, spacing and noise.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.expr.program import Functions
from askfit.nets.training import Run, mean_over_batches, train
from askfit.search.univariate.forms import Form, factor_key, form_key, read_form
from askfit.search.univariate.proposer import FEATURES, MAX_POINTS, Proposer, curve_features
from askfit.seeds import random_stream
from askfit.studies.benchmark.settings import ProposerTraining
from askfit.studies.common.data.corpus import Corpus

MIN_DRAWS = 4  # a rarer part of a form gets no vector of its own


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, state: Tensor) -> Tensor:
        return state + self.down(self.up(_standard(state)).relu())


class TableEncoder(nn.Module):
    """`Proposer.encode` computes the same."""

    def __init__(self, settings: ProposerTraining) -> None:
        super().__init__()
        self.lift = nn.Linear(FEATURES, settings.width)
        self.blocks = nn.Sequential(*(_Block(settings.width) for _ in range(settings.blocks)))
        self.out = nn.Linear(settings.width, settings.embedding)

    def forward(self, features: Tensor) -> Tensor:
        return self.out(_standard(self.blocks(self.lift(features))))


class Matcher(nn.Module):
    """A form's vector is made from those of its parts, so rare forms learn from common ones."""

    parts: Tensor  # (forms, most parts), padded with 0

    def __init__(self, counts: Mapping[str, int], settings: ProposerTraining) -> None:
        super().__init__()
        self.counts, size = counts, settings.embedding
        listed = [[text, *_parts(read_form(text), "")] for text in counts]
        draws: Counter[str] = Counter()
        for names, count in zip(listed, counts.values(), strict=True):
            draws.update(dict.fromkeys(names, count))
        known = [name for name, count in draws.items() if count >= MIN_DRAWS]
        places = {name: place for place, name in enumerate(known, start=1)}
        rows = [torch.tensor([places[n] for n in names if n in places] or [0]) for names in listed]
        self.register_buffer("parts", nn.utils.rnn.pad_sequence(rows, True), persistent=False)
        self.table = TableEncoder(settings)
        self.bag = nn.EmbeddingBag(len(known) + 1, size, mode="sum", padding_idx=0)
        self.mix = nn.Sequential(nn.Linear(size, 4 * size), nn.GELU(), nn.Linear(4 * size, size))
        nn.init.normal_(self.bag.weight, std=0.03)

    def embed(self, forms: Tensor) -> Tensor:
        summed = self.bag(self.parts[forms])
        return summed + self.mix(summed)

    @torch.no_grad()
    def proposer(self) -> Proposer:
        embeddings = self.embed(torch.arange(len(self.parts), device=self.parts.device))
        layers = {name: weight.cpu().numpy() for name, weight in self.table.state_dict().items()}
        counts = np.array(list(self.counts.values()))
        return Proposer(list(self.counts), counts, embeddings.cpu().numpy(), layers)

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.proposer().save(path, settings)


def _parts(form: Form, path: str) -> Iterator[str]:
    """Every term, factor and inner sum, named with the functions that it stands inside."""
    for term in form:
        yield f"{path} term {term.key}"
        for factor in term.factors:
            yield f"{path} factor {factor_key(factor)}"
            if factor.inner:
                yield f"{path} kind {factor.kind} {factor.power}"
                yield f"sum {form_key(factor.inner)}"
                yield from _parts(factor.inner, f"{path}/{factor.kind}")


def _standard(values: Tensor) -> Tensor:
    return functional.layer_norm(values, values.shape[-1:])


MIN_POINTS = 5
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
    points = round(MIN_POINTS * (MAX_POINTS / MIN_POINTS) ** (rng.random() ** 0.6))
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
