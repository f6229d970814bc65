"""Train the proposer, the network that ranks the library of forms for a table of points.

It is a dual encoder with a contrastive loss. One encoder maps a table to a vector, the other maps a
form to a vector, and their dot product is the form's score. Every step measures its functions
afresh, with a random number of points, spacing and noise.

Only training uses torch. The checkpoint holds the table encoder and each form's finished vector,
and `askfit.search.univariate.proposer.Proposer` evaluates it with NumPy. `export_weights` copies
the trained networks into the package, where their checksums identify them.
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

from askfit.arrays import load_arrays
from askfit.errors import AskfitError
from askfit.expr.program import Functions
from askfit.files import write_file
from askfit.nets.training import Run, mean_over_batches, train
from askfit.search.univariate.forms import Form, factor_key, form_key, read_form
from askfit.search.univariate.proposer import FEATURES, MAX_POINTS, Proposer, curve_features
from askfit.seeds import random_stream
from askfit.studies.benchmark.settings import ProposerTraining
from askfit.studies.common.data.corpus import Corpus

MIN_DRAWS = 4  # A part of a form that was drawn less often gets no embedding of its own.
MIN_POINTS = 5  # A training table has between this many points and MAX_POINTS.
SIZES_PER_BATCH = 8  # A batch is split into this many groups, each with its own number of points.
CLEAN_FRACTION = 0.4  # This fraction of the tables has no noise.
NOISE_RANGE = (3e-4, 0.2)  # The others' noise is log-uniform, relative to y's standard deviation.
VALIDATION_FRACTION = 0.01


MAX_BYTES = 10_000_000  # This limits all the shipped weights together.


class _ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, state: Tensor) -> Tensor:
        return state + self.down(self.up(_layer_norm(state)).relu())


class TableEncoder(nn.Module):
    """This residual MLP encodes a table. `Proposer.encode` computes the same with NumPy."""

    def __init__(self, settings: ProposerTraining) -> None:
        super().__init__()
        width = settings.width
        self.lift = nn.Linear(FEATURES, width)
        self.blocks = nn.Sequential(*(_ResidualBlock(width) for _ in range(settings.blocks)))
        self.out = nn.Linear(width, settings.embedding)

    def forward(self, features: Tensor) -> Tensor:
        """Map features of shape (tables, FEATURES) to vectors of shape (tables, embedding)."""
        return self.out(_layer_norm(self.blocks(self.lift(features))))


class DualEncoder(nn.Module):
    """This module holds the encoder of tables and the encoder of forms.

    A form's vector is built from the embeddings of its parts, such as its terms and factors, so
    that rare forms learn from the common ones with which they share parts.
    """

    parts: Tensor  # (forms, most parts) indexes the embeddings, and is padded with 0.

    def __init__(self, counts: Mapping[str, int], settings: ProposerTraining) -> None:
        """Build an untrained network for the library `counts`, which maps keys to their draws."""
        super().__init__()
        self.counts, size = counts, settings.embedding
        form_parts = [[key, *_part_names(read_form(key), path="")] for key in counts]
        draws: Counter[str] = Counter()
        for names, count in zip(form_parts, counts.values(), strict=True):
            draws.update(dict.fromkeys(names, count))
        vocabulary = [name for name, count in draws.items() if count >= MIN_DRAWS]
        ids = {name: index for index, name in enumerate(vocabulary, start=1)}
        rows = [torch.tensor([ids[n] for n in names if n in ids] or [0]) for names in form_parts]
        padded = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        self.register_buffer("parts", padded, persistent=False)
        self.table = TableEncoder(settings)
        self.bag = nn.EmbeddingBag(len(vocabulary) + 1, size, mode="sum", padding_idx=0)
        self.mix = nn.Sequential(nn.Linear(size, 4 * size), nn.GELU(), nn.Linear(4 * size, size))
        nn.init.normal_(self.bag.weight, std=0.03)

    def embed(self, forms: Tensor) -> Tensor:
        """Map indices into the library, of shape (forms,), to vectors: (forms, embedding)."""
        summed = self.bag(self.parts[forms])
        return summed + self.mix(summed)

    @torch.no_grad()
    def to_proposer(self) -> Proposer:
        """Return the NumPy version of this network, with every form's vector precomputed."""
        embeddings = self.embed(torch.arange(len(self.parts), device=self.parts.device))
        layers = {name: weight.cpu().numpy() for name, weight in self.table.state_dict().items()}
        counts = np.array(list(self.counts.values()))
        return Proposer(list(self.counts), counts, embeddings.cpu().numpy(), layers)

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Write the checkpoint that `Proposer.load` reads, with `settings` in its header."""
        self.to_proposer().save(path, settings)


def _part_names(form: Form, path: str) -> Iterator[str]:
    """Name every term, factor and inner sum of a form. `path` lists the enclosing functions."""
    for term in form:
        yield f"{path} term {term.key}"
        for factor in term.factors:
            yield f"{path} factor {factor_key(factor)}"
            if factor.inner:
                yield f"{path} kind {factor.kind} {factor.power}"
                yield f"sum {form_key(factor.inner)}"
                yield from _part_names(factor.inner, f"{path}/{factor.kind}")


def _layer_norm(values: Tensor) -> Tensor:
    return functional.layer_norm(values, values.shape[-1:])


class MatchingLoss:
    """This loss is the cross-entropy of each table's true form among the forms of its batch.

    It is a sampled softmax. Each logit adds the log of the form's frequency, and subtracts the log
    of its probability of being in a batch. The network then learns only the likelihood ratio, so
    any prior over forms can be added later.
    """

    def __init__(
        self, network: DualEncoder, rows: Corpus, forms: np.ndarray, frequencies: Tensor
    ) -> None:
        """`forms` has each row's library index, and `frequencies` each form's fraction of rows."""
        self.network, self.functions, self.ends = network, rows.functions, rows.x[..., 0]
        self.forms, self.frequencies = torch.from_numpy(forms), frequencies

    def __len__(self) -> int:
        return len(self.forms)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Measure the functions with these indices afresh, and return their mean loss in nats."""
        # The training loop seeds torch at each step, so a resumed run draws the same points.
        rng, device = np.random.default_rng(int(torch.randint(2**62, ()))), self.frequencies.device
        groups = [group for group in np.array_split(rows, SIZES_PER_BATCH) if len(group)]
        features = [_measure(self.functions[group], self.ends[group], rng) for group in groups]
        tables = self.network.table(torch.from_numpy(np.concatenate(features)).to(device))
        present, labels = self.forms[rows].to(device).unique(return_inverse=True)
        frequencies = self.frequencies[present]
        inclusion = -torch.expm1(len(rows) * torch.log1p(-frequencies))  # 1 - (1 - f)**rows
        logits = tables @ self.network.embed(present).T + (frequencies / inclusion).log()
        return functional.cross_entropy(logits, labels)

    def mean_loss(self, batch_size: int) -> float:
        """Return the mean loss over all the rows, in batches of about `batch_size`."""
        return mean_over_batches(self, batch_size)


@np.errstate(all="ignore")
def _measure(functions: Functions, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a table of each function, and return the features, of shape (rows, FEATURES).

    `ends` has the shape (rows, 2). All the tables have the same number of points, which is drawn
    on a log scale with a bias toward larger tables.
    """
    rows = len(ends)
    points = round(MIN_POINTS * (MAX_POINTS / MIN_POINTS) ** (rng.random() ** 0.6))
    x = ends[:, :1] + np.diff(ends) * _draw_spacings(rows, points, rng)
    y = functions(x[..., None])
    noise = np.exp(rng.uniform(np.log(NOISE_RANGE[0]), np.log(NOISE_RANGE[1]), (rows, 1)))
    noise[rng.random((rows, 1)) <= CLEAN_FRACTION] = 0
    finite = np.isfinite(y)
    spread = np.where(finite, y, 0).std(axis=1, keepdims=True)
    y = y + noise * spread * rng.standard_normal(y.shape)
    order = np.argsort(~finite, axis=1, kind="stable")  # Undefined points go last, and are ignored.
    x, y = (np.take_along_axis(column, order, axis=1) for column in (x, y))
    return curve_features(x, y, finite.sum(axis=1).clip(2))


def _draw_spacings(rows: int, points: int, rng: np.random.Generator) -> np.ndarray:
    """Draw (rows, points) positions in [0, 1]: random, even, Chebyshev, or denser near zero."""
    random, even = np.sort(rng.random((rows, points))), np.linspace(0, 1, points)
    rate = rng.uniform(1, 6, (rows, 1))
    designs = [random, even, np.sin(even * np.pi / 2) ** 2, np.expm1(rate * even) / np.expm1(rate)]
    return np.choose(rng.choice(4, (rows, 1), p=[0.55, 0.22, 0.11, 0.12]), designs)


def train_proposer(
    corpus: Corpus, counts: Mapping[str, int], settings: ProposerTraining, run: Run
) -> tuple[DualEncoder, pd.DataFrame]:
    """Return the trained network and its loss curve. `counts` maps each form's key to its draws."""
    network = run.new(DualEncoder, counts, settings)
    forms = pd.Index(list(counts)).get_indexer(pd.Index(corpus.target))
    frequencies = torch.from_numpy(np.bincount(forms) / len(forms)).float().to(run.device)
    order = random_stream(run.seed, "validation").permutation(len(forms))
    held_out, kept = np.split(order, [max(int(VALIDATION_FRACTION * len(order)), 2)])
    training = MatchingLoss(network, corpus[kept], forms[kept], frequencies)
    validation = MatchingLoss(network, corpus[held_out], forms[held_out], frequencies)
    return network, train(network, training, validation, settings, run.seed, run.resume)


def checksum_of(path: Path) -> str:
    """Return the CRC-32 of a checkpoint's tensors, as eight hexadecimal digits."""
    _, header = load_arrays(path, "checkpoint")
    return f"{header['checksum']:08x}"


def export_weights(files: Mapping[Path, Path]) -> None:
    """Copy checkpoints into the package. `files` maps each destination to its source.

    If the checkpoints together exceed `MAX_BYTES`, raise an error and copy none of them.
    """
    if (size := sum(source.stat().st_size for source in files.values())) > MAX_BYTES:
        raise AskfitError(
            f"The weights take {size / 1e6:.1f} MB, and the package may hold {MAX_BYTES / 1e6:g}. "
            "Shrink engine.proposer, engine.policy or engine.corpus."
        )
    for destination, source in files.items():
        write_file(destination, source.read_bytes())
