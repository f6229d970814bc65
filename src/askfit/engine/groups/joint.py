"""Several groups as one least-squares problem.

X gains a column for each group, which is 1 in its rows and 0 elsewhere. A constant Vm that is not
shared then becomes Vm[a]*is_a + Vm[b]*is_b, and the result is a formula like any other.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce

import numpy as np

from askfit.engine.dataset import Column, Dataset
from askfit.engine.model import Model
from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.knowledge import Knowledge
from askfit.expr.tree import apply, shared, variable, with_shared


@dataclass(frozen=True, eq=False)
class SeparateFits(Model):
    """All the constants of many groups that were fitted apart. Its formula is only the first's."""

    fitted: np.ndarray = field(kw_only=True)  # (rows,) each on its own group's curve

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return y at the rows that were fitted, which are the only ones whose group is known."""
        assert X is self.data.X
        return self.fitted


class Joint:
    """The joint formula and its data. `common` are the names of the constants that are shared."""

    def __init__(
        self, formula: OwnFormula, data: Dataset, labels: Sequence[str], common: Collection[str]
    ) -> None:
        self.plain_formula, self.plain_data = formula, data
        self.plain_names, self.labels, self.common = formula.names, labels, common
        own_names = [
            [name if name in common else f"{name}[{label}]" for label in labels]
            for name in formula.names
        ]
        self.names = tuple(dict.fromkeys(name for row in own_names for name in row))
        index = {name: place for place, name in enumerate(self.names)}
        # (groups, plain constants): where each is among the joint ones
        self.places = np.array([[index[name] for name in row] for row in own_names], int).T

    @cached_property
    def formula(self) -> OwnFormula:
        """The formula in the joint constants."""
        leaves = {}
        for index, places in enumerate(self.places.T.tolist()):
            terms = [
                apply("mul", shared(place), variable(self.plain_data.variables + group))
                for group, place in enumerate(places)
            ]
            is_common = self.plain_names[index] in self.common
            leaves[index] = shared(places[0]) if is_common else reduce(partial(apply, "add"), terms)
        return OwnFormula(with_shared(self.plain_formula.template, leaves), self.names)

    @cached_property
    def data(self) -> Dataset:
        """The rows with a column for each group."""
        data = self.plain_data
        flags = np.column_stack([data.in_group(label) for label in self.labels]).astype(float)
        columns = (*data.x_columns, *map(Column, self.labels))
        return replace(
            data, X=np.hstack([data.X, flags]), x_columns=columns, indicators=len(self.labels)
        )

    def values(self, by_group: np.ndarray) -> np.ndarray:
        """The joint constants from (groups, plain constants). A shared one takes their median."""
        each = range(len(self.formula.names))
        return np.array([np.median(by_group[self.places == place]) for place in each])

    def knowledge(self, known: Knowledge) -> Knowledge:
        """What is known of a constant holds in every group."""

        def spread(part: Mapping[str, object]) -> dict:  # type: ignore[type-arg]
            places = {name: self.places[:, self.plain_names.index(name)] for name in part}
            return {self.formula.names[p]: part[name] for name in part for p in places[name]}

        return Knowledge(fixed=spread(known.fixed), bounds=spread(known.bounds))
