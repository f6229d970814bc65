"""The library of forms, and the network that says which of them a table looks like.

A table is summarised by features that do not change with the units of x or y. A residual MLP
encodes them as a vector, whose dot product with each form's embedding says how much likelier the
table is under that form. This only orders the search: it has no part in a description length.

The network is trained with torch, but runs here in NumPy, so that a fit need not load torch. A
checkpoint is valid only for the features that it was trained on, down to their scale factors.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np

from askfit.arrays import load_arrays, save_arrays
from askfit.dataset import Dataset
from askfit.search.univariate.proposals import Proposal

WEIGHTS = Path(__file__).parents[2] / "weights"  # This folder holds the shipped checkpoints.
SHIPPED = WEIGHTS / "proposer.safetensors"
MAX_PROPOSALS = 4000

MAX_POINTS = 64  # A longer table is averaged down to this many points.
GRID = 32  # The curve's local shape is described at this many evenly spaced x.
ORDERS = 4  # Divided differences are taken up to this order.
DEGREES = 14  # The curve is expanded in this many orthogonal polynomials.
FEATURES = GRID * (ORDERS + 4) + 7 * DEGREES + 6  # These are local, spectral and global features.


@dataclass(frozen=True)
class Proposer:
    """A library of forms, with the trained network that ranks them for a table."""

    keys: list[str]  # These are the keys of the library's forms.
    counts: np.ndarray  # (forms,) how often each form occurred in the generated corpus
    embeddings: np.ndarray  # (forms, embedding size)
    layers: Mapping[str, np.ndarray]  # These are the encoder's weights, under torch's names.

    @cached_property
    def log_frequencies(self) -> np.ndarray:
        """Return the log of each form's relative frequency in the corpus, (forms,)."""
        return np.log(self.counts / self.counts.sum())

    @cached_property
    def log_prior(self) -> dict[str, float]:
        """Return the log frequencies by key. They are the prior of the library's forms."""
        return dict(zip(self.keys, self.log_frequencies.tolist(), strict=True))

    def likeliest_forms(self, data: Dataset) -> Iterator[Proposal]:
        """Propose the library in the order in which the network ranks it for these data."""
        return self._proposals(self.log_chances(data.x, data.y))

    def commonest_forms(self, data: Dataset) -> Iterator[Proposal]:
        """Propose the library in order of frequency. This baseline shows what the network adds."""
        return self._proposals(self.log_frequencies)

    def _proposals(self, log_probabilities: np.ndarray) -> Iterator[Proposal]:
        order = np.argsort(-log_probabilities, kind="stable")[:MAX_PROPOSALS]
        keys = map(self.keys.__getitem__, order.tolist())
        fields = zip(keys, (-log_probabilities[order]).tolist(), repeat(()))
        return map(partial(tuple.__new__, Proposal), fields)  # Proposal(*each) is far slower.

    def log_chances(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each form's log posterior probability, (forms,), given x and y, (rows,)."""
        logits = self.log_frequencies + self.embeddings @ self.encode(table_features(x, y))
        return logits - np.logaddexp.reduce(logits)

    def encode(self, features: np.ndarray) -> np.ndarray:
        """Map a table's features, (FEATURES,), to its embedding, (embedding size,)."""
        state = self._linear("lift", features)
        for block in range(sum(name.endswith("up.bias") for name in self.layers)):
            hidden = np.maximum(self._linear(f"blocks.{block}.up", _layer_norm(state)), 0)
            state = state + self._linear(f"blocks.{block}.down", hidden)
        return self._linear("out", _layer_norm(state))

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        return self.layers[f"{name}.weight"] @ values + self.layers[f"{name}.bias"]

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Write a checkpoint in half precision, with the `settings` that it was trained under."""
        arrays = {"embeddings": self.embeddings, **self.layers}
        arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
        arrays["counts"] = self.counts.astype(np.int32)
        arrays["keys"] = np.frombuffer(zlib.compress("\n".join(self.keys).encode()), np.uint8)
        save_arrays(path, "checkpoint", arrays, settings, network="proposer")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint that `save` wrote."""
        arrays, _ = load_arrays(path, "checkpoint", network="proposer")
        keys = zlib.decompress(arrays.pop("keys").tobytes()).decode().split("\n")
        counts = arrays.pop("counts")
        layers = {name: array.astype(np.float32) for name, array in arrays.items()}
        return cls(keys, counts, layers.pop("embeddings"), layers)


def load_proposer(path: Path | None = None) -> Proposer:
    """Load the checkpoint at `path`, or by default the one that is shipped with askfit."""
    return _shipped() if path is None else Proposer.load(path)


@lru_cache(maxsize=1)
def _shipped() -> Proposer:
    return Proposer.load(SHIPPED)


def _layer_norm(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / np.sqrt(values.var() + 1e-5)


def table_features(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the features, (FEATURES,), of one table with two or more distinct x in any order."""
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > MAX_POINTS:
        group = group * MAX_POINTS // len(distinct)
    x, y = (np.bincount(group, column) / np.bincount(group) for column in (x, y))
    return curve_features(x[None], y[None], np.array([len(x)]))[0]


@np.errstate(all="ignore")
def curve_features(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the features, (tables, FEATURES), of a batch of tables.

    `x` and `y` are (tables, points), sorted by x. Table t has `counts[t]` points, and the rest of
    its row is padding. The numeric factors only bring each feature to a size of about 1.
    """
    counts = counts[:, None]
    valid, low = np.arange(x.shape[1]) < counts, x[:, :1]
    half = (np.take_along_axis(x, counts - 1, axis=1) - low) / 2
    u = np.where(valid, (x - low) / half - 1, np.inf)  # This is x, mapped to the range -1 to 1.
    mean, sd = (f(y, axis=1, keepdims=True, where=valid) for f in (np.mean, np.std))
    median = _median(y, valid)
    # A pole would flatten everything else on the scale of the standard deviation, so the median
    # absolute deviation is used too.
    mad = _median(np.abs(y - median), valid) + 1e-6 * sd
    scales = np.stack([(y - median) / mad, (y - mean) / sd, y / (np.abs(median) + mad)])
    curves = np.stack([y, np.log(np.abs(y)), 1 / y, y * x], axis=1)
    explained, rest = _polynomial_expansions(u, curves, valid)
    parts = [_local_shape(u, scales, counts)]
    parts += [explained[0], rest[0], explained[1], rest[1], explained[2], rest[2], rest[3]]
    parts += [_signed_log(4 * (low / half + 1)), _signed_log(20 * low / half) / 2]
    parts += [_signed_log(mean / sd), np.log(sd / mad) / 2]
    parts += [np.log(counts / 20), (mean - median) / sd]
    features = np.concatenate(parts, axis=1, dtype=np.float32)
    return np.where(np.isfinite(features), features.clip(-8, 8), 0)


def _median(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return the median, (tables, 1), of the valid entries of `values`, (tables, points)."""
    middle = (valid.sum(axis=1, keepdims=True) - np.arange(2)) // 2
    ordered = np.sort(np.where(valid, values, np.inf))
    return np.take_along_axis(ordered, middle, axis=1).mean(axis=1, keepdims=True)


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def _local_shape(u: np.ndarray, scales: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the local features, (tables, GRID * (ORDERS + 4)).

    Each node of the grid gets the interpolated y on the three `scales`, (3, tables, points), its
    distance to the nearest point, and the nearest divided difference of each order.
    """
    table, nodes = np.arange(len(u))[:, None], 2 * np.arange(GRID) / (GRID - 1) - 1
    left = np.minimum((u[:, 1:, None] < nodes).sum(axis=1), counts - 2)  # (tables, nodes)
    below, above = u[table, left], u[table, left + 1]
    fraction = (nodes - below) / (above - below)
    first, second = scales[:, table, left], scales[:, table, left + 1]
    robust, standard, uncentred = first + fraction * (second - first)
    cells = [_signed_log(robust), standard, _signed_log(4 * uncentred) / 2]
    cells.append(8 * np.minimum(nodes - below, above - nodes))
    differences = scales[0]
    for order in range(1, ORDERS + 1):
        differences = (np.roll(differences, -1, 1) - differences) / (np.roll(u, -order, 1) - u)
        nearest = left + ((fraction > 0.5) | order % 2) - (order + 1) // 2
        chosen = differences[table, np.minimum(nearest, counts - order - 1).clip(0)]
        cells.append(np.where(order < counts, _signed_log(3 * chosen) / (1 + order / 2), 0))
    return np.stack(cells, axis=2).reshape(len(u), -1)


def _polynomial_expansions(u: np.ndarray, curves: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Expand `curves`, (tables, curves, points), in polynomials that are orthonormal on the points.

    The result is (2, curves, tables, DEGREES). Its first half is each degree's coefficient,
    relative to the residual of the lower degrees. Its second half is the log of the residual that
    remains. How fast that falls, and where it levels off, reveal smoothness, symmetry and noise.
    """
    u, rest, counts = np.where(valid, u, 0), np.where(valid[:, None], curves, 0), valid.sum(axis=1)
    basis = np.zeros((len(u), DEGREES, u.shape[1]))
    coefficients, norms = np.empty((2, DEGREES, *curves.shape[:2]))
    for degree in range(DEGREES):
        new = (basis[:, degree - 1] * u if degree else 1.0 * valid)[:, None]
        new -= new @ basis[:, :degree].mT @ basis[:, :degree]
        basis[:, degree, None] = new = new / np.sqrt(np.vecdot(new, new))[..., None]
        coefficients[degree] = np.vecdot(rest, new)
        rest -= coefficients[degree, ..., None] * new
        norms[degree] = np.sqrt(np.vecdot(rest, rest))
    explained = 2 * coefficients[1:] / (norms[:-1] + 1e-10 * norms[0])
    remaining = np.log(norms[1:] / norms[0] + 1e-10) / 5
    padded = np.pad(np.transpose([explained, remaining], (0, 3, 2, 1)), [(0, 0)] * 3 + [(0, 1)])
    return np.where(np.arange(1, DEGREES + 1) < np.minimum(counts - 1, DEGREES)[:, None], padded, 0)
