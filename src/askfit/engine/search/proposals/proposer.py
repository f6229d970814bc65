"""The library of forms, and the network that says which of them a table looks like.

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
from askfit.engine.dataset import Dataset
from askfit.engine.search.proposals.features import table_features
from askfit.engine.search.proposals.source import Proposal

MOST_PROPOSALS = 4000
WEIGHTS = Path(__file__).parents[3] / "weights"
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
        places = np.argsort(-log_chances, kind="stable")[:MOST_PROPOSALS]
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
