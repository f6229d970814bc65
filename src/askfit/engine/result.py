"""What a fit returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.model import Model


class Note(NamedTuple):
    """Something that the user should know before trusting a fit."""

    code: str  # what kind of thing, such as "pole"
    text: str  # whole sentences


@dataclass(frozen=True)
class FitResult:
    """The chosen model, the others that are worth seeing, and the notes."""

    data: Dataset  # the rows that were fitted, with the noise that was assumed
    chosen: Model
    candidates: tuple[Model, ...]  # from simple to accurate; `chosen` is among them
    rivals: tuple[Model, ...] = ()  # as good as `chosen`, but different functions
    notes: tuple[Note, ...] = ()
    wild: Dataset | None = None  # rows that lie far from the formula; set aside unless in `data`

    @property
    def set_aside(self) -> list[int]:
        """The lines of the rows that were not fitted."""
        return [] if self.wild is None else np.setdiff1d(self.wild.lines, self.data.lines).tolist()

    def to_json(self) -> dict[str, Any]:
        """Plain values, under the keys that docs/fitting.md lists."""
        return self.chosen.to_json() | {
            "candidates": [m.to_json() | {"chosen": m is self.chosen} for m in self.candidates],
            "rivals": [model.to_json() for model in self.rivals],
            "errors": self.data.noise.kind,
            "set_aside": self.set_aside,
            "notes": [note.text for note in self.notes],
        }
