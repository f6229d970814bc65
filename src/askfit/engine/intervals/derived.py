"""Quantities that follow from the constants, such as half_life=log(2)/k."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.tree import PI, Node, shared


class Quantity(NamedTuple):
    """A named function of a model's constants."""

    name: str
    tree: Node  # with shared constants


def read_quantities(texts: Sequence[str], constants: Sequence[str]) -> list[Quantity]:
    """Each is NAME=FORMULA, and may use those before it. A group's constant is like Vm[treated]."""
    known = {"pi": PI} | {name: shared(place) for place, name in enumerate(constants)}
    # The parser knows no square brackets, so such a name gets a stand-in.
    stand_ins = {name: f"_constant_{i}" for i, name in enumerate(constants) if "[" in name}
    known |= {stand_in: known[name] for name, stand_in in stand_ins.items()}

    def unknown(name: str) -> FormulaError:
        return FormulaError(f"{name} is not a constant ({', '.join(constants) or 'there is none'})")

    def leaf(name: str) -> Node:
        if name not in known:
            raise unknown(name)
        return known[name]

    quantities = []
    for text in texts:
        name, equals, formula = (part.strip() for part in _split(str(text)))
        if not (name and equals and formula):
            raise InputError(f'Write a derived quantity as in "half_life=log(2)/k", not {text!r}.')
        if name in known:
            raise InputError(f"The name {name} is taken. Give the derived quantity another.")
        for own in [own for own in stand_ins if own in formula]:
            formula = re.sub(rf"(?<!\w){re.escape(own)}", stand_ins[own], formula)
        try:
            if left := re.search(r"\w+\[.*?\]", formula):
                raise unknown(left[0])
            known[name] = parse(formula, Dialect(leaf, COMMON_FUNCTIONS))
        except FormulaError as error:
            raise InputError(f"Cannot derive {name}: {error}.") from None
        quantities.append(Quantity(name, known[name]))
        if "[" in name:
            stand_ins[name] = f"_derived_{len(quantities)}"
            known[stand_ins[name]] = known[name]
    return quantities


def _split(text: str) -> tuple[str, ...]:
    """At the first = outside square brackets, since a group's label may hold one."""
    found = re.fullmatch(r"((?:[^=\[]|\[.*?\])*)(=)(.*)", text, re.DOTALL)
    return found.groups() if found else (text, "", "")


def mentions_any(texts: Sequence[str], constants: Sequence[str]) -> bool:
    """Whether any of these quantities has one of these constants."""
    return not {*constants}.isdisjoint(re.findall(r"\w+", " ".join(map(str, texts))))
