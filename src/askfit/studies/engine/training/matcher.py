"""The proposer as torch trains it: a table and a form each become a vector, and matches align."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from askfit.engine.forms.form import Form, factor_key, form_key
from askfit.engine.forms.trees import read_form
from askfit.engine.search.proposals.features import FEATURES
from askfit.engine.search.proposals.proposer import Proposer
from askfit.studies.engine.settings import ProposerTraining

FEWEST_DRAWS = 4  # a rarer part of a form gets no vector of its own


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
        known = [name for name, count in draws.items() if count >= FEWEST_DRAWS]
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
