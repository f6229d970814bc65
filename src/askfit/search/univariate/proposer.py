"""What the network sees of a table. Nothing here changes with the units of x or y.

Tables come in batches: (tables, points), sorted by x, with `known` true for each one's first few.

The library of forms, and the network that says which of them a table looks like.

The network runs here in NumPy, so that `askfit fit` need not wait for torch to load.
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

MAX_POINTS = 64  # a longer table is averaged down to this many
GRID = 32
ORDERS = 4  # of divided differences
DEGREES = 14  # of orthogonal polynomials
FEATURES = GRID * (ORDERS + 4) + 7 * DEGREES + 6


def table_features(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(FEATURES,) for one table with at least two distinct x, in any order."""
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > MAX_POINTS:
        group = group * MAX_POINTS // len(distinct)
    x, y = (np.bincount(group, column) / np.bincount(group) for column in (x, y))
    return curve_features(x[None], y[None], np.array([len(x)]))[0]


@np.errstate(all="ignore")
def curve_features(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(tables, FEATURES), where table t has counts[t] points."""
    counts = counts[:, None]
    known, low = np.arange(x.shape[1]) < counts, x[:, :1]
    half = (np.take_along_axis(x, counts - 1, axis=1) - low) / 2
    u = np.where(known, (x - low) / half - 1, np.inf)  # from -1 to 1
    mean, spread = (f(y, axis=1, keepdims=True, where=known) for f in (np.mean, np.std))
    median = _median(y, known)
    # A pole would flatten everything else on the scale of the standard deviation.
    usual = _median(np.abs(y - median), known) + 1e-6 * spread
    scales = np.stack([(y - median) / usual, (y - mean) / spread, y / (np.abs(median) + usual)])
    shares, left = _expansions(u, np.stack([y, np.log(np.abs(y)), 1 / y, y * x], axis=1), known)
    parts = [_local_shape(u, scales, counts)]
    parts += [shares[0], left[0], shares[1], left[1], shares[2], left[2], left[3]]
    parts += [_squashed(4 * (low / half + 1)), _squashed(20 * low / half) / 2]
    parts += [_squashed(mean / spread), np.log(spread / usual) / 2]
    parts += [np.log(counts / 20), (mean - median) / spread]
    features = np.concatenate(parts, axis=1, dtype=np.float32)
    return np.where(np.isfinite(features), features.clip(-8, 8), 0)


def _median(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    middle = (known.sum(axis=1, keepdims=True) - np.arange(2)) // 2
    ordered = np.sort(np.where(known, values, np.inf))
    return np.take_along_axis(ordered, middle, axis=1).mean(axis=1, keepdims=True)


def _squashed(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def _local_shape(u: np.ndarray, scales: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """At each node: y on three scales, the gap to a point, and the nearest divided differences."""
    table, nodes = np.arange(len(u))[:, None], 2 * np.arange(GRID) / (GRID - 1) - 1
    left = np.minimum((u[:, 1:, None] < nodes).sum(axis=1), counts - 2)  # (tables, nodes)
    below, above = u[table, left], u[table, left + 1]
    share = (nodes - below) / (above - below)
    first, second = scales[:, table, left], scales[:, table, left + 1]
    robust, standard, plain = first + share * (second - first)
    cells = [_squashed(robust), standard, _squashed(4 * plain) / 2]
    cells.append(8 * np.minimum(nodes - below, above - nodes))
    differences = scales[0]
    for order in range(1, ORDERS + 1):
        differences = (np.roll(differences, -1, 1) - differences) / (np.roll(u, -order, 1) - u)
        nearest = left + ((share > 0.5) | order % 2) - (order + 1) // 2
        chosen = differences[table, np.minimum(nearest, counts - order - 1).clip(0)]
        cells.append(np.where(order < counts, _squashed(3 * chosen) / (1 + order / 2), 0))
    return np.stack(cells, axis=2).reshape(len(u), -1)


def _expansions(u: np.ndarray, curves: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each degree's share of what lower ones left of a curve, and the log of what it leaves.

    How fast that falls, and where it stops, tell smoothness, symmetry and noise. `curves` is
    (tables, curves, points), and the result (2, curves, tables, DEGREES).
    """
    u, rest, counts = np.where(known, u, 0), np.where(known[:, None], curves, 0), known.sum(axis=1)
    basis = np.zeros((len(u), DEGREES, u.shape[1]))  # polynomials, orthonormal on these very points
    along, norms = np.empty((2, DEGREES, *curves.shape[:2]))
    for degree in range(DEGREES):
        new = (basis[:, degree - 1] * u if degree else 1.0 * known)[:, None]
        new -= new @ basis[:, :degree].mT @ basis[:, :degree]
        basis[:, degree, None] = new = new / np.sqrt(np.vecdot(new, new))[..., None]
        along[degree] = np.vecdot(rest, new)
        rest -= along[degree, ..., None] * new
        norms[degree] = np.sqrt(np.vecdot(rest, rest))
    found = [
        2 * along[1:] / (norms[:-1] + 1e-10 * norms[0]),
        np.log(norms[1:] / norms[0] + 1e-10) / 5,
    ]
    padded = np.pad(np.transpose(found, (0, 3, 2, 1)), [(0, 0)] * 3 + [(0, 1)])
    return np.where(np.arange(1, DEGREES + 1) < np.minimum(counts - 1, DEGREES)[:, None], padded, 0)


MAX_PROPOSALS = 4000
WEIGHTS = Path(__file__).parents[2] / "weights"
SHIPPED = WEIGHTS / "proposer.safetensors"


@dataclass(frozen=True)
class Proposer:
    """A checkpoint of the library and its network. A table and a form each become a vector."""

    keys: list[str]  # the library's forms
    counts: np.ndarray  # (forms,) how often the generators drew each
    embeddings: np.ndarray  # (forms, size)
    layers: Mapping[str, np.ndarray]  # the encoder's weights

    @cached_property
    def log_shares(self) -> np.ndarray:
        """(forms,) the log of each one's share of the counts."""
        return np.log(self.counts / self.counts.sum())

    @cached_property
    def log_prior(self) -> dict[str, float]:
        """The same, by key."""
        return dict(zip(self.keys, self.log_shares.tolist(), strict=True))

    def likeliest_forms(self, data: Dataset) -> Iterator[Proposal]:
        """A source of proposals: the library, as the network ranks it for these data."""
        return self._proposals(self.log_chances(data.x, data.y))

    def commonest_forms(self, data: Dataset) -> Iterator[Proposal]:
        """A source that shows what the network adds: the library, ranked by its counts alone."""
        return self._proposals(self.log_shares)

    def _proposals(self, log_chances: np.ndarray) -> Iterator[Proposal]:
        places = np.argsort(-log_chances, kind="stable")[:MAX_PROPOSALS]
        keys = map(self.keys.__getitem__, places.tolist())
        fields = zip(keys, (-log_chances[places]).tolist(), repeat(()))
        return map(partial(tuple.__new__, Proposal), fields)  # as Proposal(*each), but far quicker

    def log_chances(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(forms,): each form's share, times how much likelier this table is under it."""
        logits = self.log_shares + self.embeddings @ self.encode(table_features(x, y))
        return logits - np.logaddexp.reduce(logits)

    def encode(self, features: np.ndarray) -> np.ndarray:
        """A table's (FEATURES,) to its vector: (size,)."""
        state = self._linear("lift", features)
        for block in range(sum(name.endswith("up.bias") for name in self.layers)):
            hidden = np.maximum(self._linear(f"blocks.{block}.up", _standard(state)), 0)
            state = state + self._linear(f"blocks.{block}.down", hidden)
        return self._linear("out", _standard(state))

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        return self.layers[f"{name}.weight"] @ values + self.layers[f"{name}.bias"]

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        arrays = {"embeddings": self.embeddings, **self.layers}
        arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
        arrays["counts"] = self.counts.astype(np.int32)
        arrays["keys"] = np.frombuffer(zlib.compress("\n".join(self.keys).encode()), np.uint8)
        save_arrays(path, "checkpoint", arrays, settings, network="proposer")

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, _ = load_arrays(path, "checkpoint", network="proposer")
        keys = zlib.decompress(arrays.pop("keys").tobytes()).decode().split("\n")
        counts = arrays.pop("counts")
        layers = {name: array.astype(np.float32) for name, array in arrays.items()}
        return cls(keys, counts, layers.pop("embeddings"), layers)


def load_proposer(path: Path | None = None) -> Proposer:
    """The checkpoint at `path`, or else the one that is shipped."""
    return _shipped() if path is None else Proposer.load(path)


@lru_cache(maxsize=1)
def _shipped() -> Proposer:
    return Proposer.load(SHIPPED)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / np.sqrt(values.var() + 1e-5)
