"""Several groups as one least-squares problem.

X gains a column for each group, which is 1 in its rows and 0 elsewhere. A constant Vm that is not
shared then becomes Vm[a]*is_a + Vm[b]*is_b, and the result is a formula like any other.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from askfit.engine.dataset import Column, Dataset
from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.knowledge import Knowledge
from askfit.expr.tree import apply, shared, variable, with_shared


class Joint:
    """The joint formula and its data. `common` are the names of the constants that are shared."""

    def __init__(
        self, formula: OwnFormula, data: Dataset, labels: Sequence[str], common: Collection[str]
    ) -> None:
        self.plain_names, self.labels = formula.names, labels
        own_names = [
            [name if name in common else f"{name}[{label}]" for label in labels]
            for name in formula.names
        ]
        names = list(dict.fromkeys(name for row in own_names for name in row))
        # (groups, plain constants): where each is among the joint ones
        self.places = np.array([[names.index(n) for n in row] for row in own_names], int).T
        leaves = {}
        for index, places in enumerate(self.places.T.tolist()):
            terms = [
                apply("mul", shared(place), variable(data.variables + group))
                for group, place in enumerate(places)
            ]
            is_common = formula.names[index] in common
            leaves[index] = shared(places[0]) if is_common else reduce(partial(apply, "add"), terms)
        self.formula = OwnFormula(with_shared(formula.template, leaves), tuple(names))
        flags = np.column_stack([data.in_group(label) for label in labels]).astype(float)
        columns = (*data.x_columns, *map(Column, labels))
        self.data = replace(data, X=np.hstack([data.X, flags]), x_columns=columns)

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
