"""The formulas that a user names, by their text or as laws."""

from collections.abc import Sequence

from askfit.engine.dataset import Dataset
from askfit.engine.own.formula import OwnFormula, read_own_formula
from askfit.engine.own.laws import find_law


def read_formulas(texts: Sequence[str], laws: Sequence[str], data: Dataset) -> list[OwnFormula]:
    """In the variables of these data. One that is given twice counts once."""
    names = [column.name for column in data.x_columns]
    formulas = [read_own_formula(text, names) for text in texts]
    formulas += [find_law(name, data.variables).read() for name in laws]
    return list({formula.label: formula for formula in formulas}.values())
