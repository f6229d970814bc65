"""What a fit by groups returns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.groups.difference import Difference
from askfit.engine.intervals.curve import Curve
from askfit.engine.intervals.derived import read_quantities
from askfit.engine.intervals.goodness import Goodness
from askfit.engine.intervals.profile import Block, estimate
from askfit.engine.intervals.saved import band_to_json
from askfit.engine.model import Constant, Model, finite
from askfit.engine.result import (
    Note,
    about_table,
    derived_to_json,
    lines_aside,
    matrix_to_json,
    warnings_among,
)

MAX_COVARIANCE = 300  # constants; a larger matrix would fill most of the JSON


class Group(NamedTuple):
    """One group's rows under the formula. Its model's constants have their plain names."""

    name: str
    model: Model
    curve: Curve
    notes: tuple[Note, ...] = ()  # those on this group alone, which the whole result repeats


@dataclass(frozen=True)
class GroupedResult:
    """Each group's curve, and all their constants as one model."""

    data: Dataset  # the rows that were fitted
    groups: tuple[Group, ...]
    joint: Model  # of those rows, with all the groups' constants
    shared: tuple[str, ...]
    blocks: tuple[Block, ...]  # the groups' constants, if each group has its own variance
    difference: Difference | None
    notes: tuple[Note, ...] = ()
    outliers: Dataset | None = None
    derived: tuple[Constant, ...] = ()
    form_nats: float = 0.0  # what it cost to find the form, if it was searched for
    left_out: tuple[str, ...] = ()  # the labels of the groups that could not be fitted

    @property
    def set_aside(self) -> list[int]:
        """The lines of the rows that were not fitted."""
        return lines_aside(self.outliers, self.data)

    @property
    def goodness(self) -> Goodness:
        """Of all the groups together."""
        return Goodness.of([group.model for group in self.groups] if self.blocks else [self.joint])

    def deriving(self, texts: Sequence[str]) -> Self:
        """With these, as in "ratio=Vm[treated]/Vm[control]". A plain Vm is each group's."""
        apart, spelled = {*self.groups[0].model.names} - {*self.joint.names}, []
        for text in texts:
            name, equals, formula = text.partition("=")
            plain = re.compile(rf"(?<![\w\[])({'|'.join(apart) or '$^'})(?![\w\[\]])")
            if not plain.search(formula):
                spelled.append(text)
                continue
            apart.add(re.escape(name := name.strip()))
            for label, *_ in self.groups:
                own = plain.sub(r"\1[" + label.replace("\\", r"\\") + "]", formula)
                spelled.append(f"{name}[{label}]{equals}{own}")
        quantities = read_quantities(spelled, self.joint.names)
        derived = (estimate(self.joint, *quantity, blocks=self.blocks) for quantity in quantities)
        return replace(self, derived=tuple(derived))

    def to_json(self) -> dict[str, Any]:
        """Plain values, under the keys that docs/fitting.md lists."""
        own_notes = {note for group in self.groups for note in group.notes}
        common = [note for note in self.notes if note not in own_notes]
        groups = [
            {"name": name, **model.to_json(), "latex": model.latex(with_y=True)}
            | {"points": len(model.data), "band": band_to_json(curve)}
            | {"warnings": warnings_among([*common, *notes])}
            for name, model, curve, notes in self.groups
        ]
        covariance = self.joint.covariance
        chi2 = self.joint.chi2 if self.data.noise.has_sigmas else None
        return {
            "template": groups[0]["template"],
            "constants": [constant.to_json() for constant in self.joint.constants],
            "rss": finite(self.joint.rss),
            "chi2": finite(chi2),
            **about_table(self.data),
            **self.goodness.to_json(),
            "covariance": matrix_to_json(covariance) if len(covariance) <= MAX_COVARIANCE else None,
            "derived": [derived_to_json(quantity) for quantity in self.derived],
            "shared": list(self.shared),
            "difference": self.difference and self.difference.to_json(),
            "set_aside": self.set_aside,
            "notes": [note.text for note in self.notes],
            "warnings": warnings_among(self.notes),
            "by": self.data.group_column or None,
            "left_out": list(self.left_out),
            "groups": groups,
        }


def without_groups(data: Dataset, labels: Collection[str]) -> Dataset:
    """Return the rows that belong to none of these groups."""
    assert data.groups is not None
    return data[np.array([label not in labels for label in data.groups], bool)]
