"""The laws of the study, and their split into training, validation and test.

A law's form is its formula without its numbers and without the names of its variables. A hash of
the form decides the split, so no network is tested on a form that it was trained on, and no fixed
design on one that it was chosen on.
"""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.text import to_text
from askfit.expr.tree import Node
from askfit.seeds import derive_seed, random_stream
from askfit.studies.benchmark.multivariate import LAW_SYNTAX, Law, all_laws, generate_law
from askfit.studies.online.settings import VARIABLES

SPLITS = {"train": 0.55, "validation": 0.2, "test": 0.25}  # Each gets this fraction of the forms.


def form_of(tree: Node) -> str:
    """Return a text that is the same for laws that differ only in numbers, names and order.

    A power of a variable counts as the variable itself, since its exponent could be 1.
    """
    if not tree.has_variable:
        return "C"
    if tree.op == "var" or (tree.op == "pow" and tree.args[0].op == "var"):
        return "x"
    if tree.op in ("add", "mul") or (tree.op == "div" and len(tree.args) == 2):
        op = "add" if tree.op == "add" else "mul"
        return f"{op}({','.join(sorted(map(form_of, _operands(tree, op))))})"
    return f"{tree.op}({','.join(map(form_of, tree.args))})"


def _operands(tree: Node, op: str) -> Iterator[Node]:
    """Yield the terms of a sum, or the factors of a product, however it is bracketed."""
    if tree.op == "div" and op == "mul":  # Then a*b/c and b/c*a have the same factors.
        yield from _operands(tree.args[0], op)
        yield Node("div", tree.args[1:])
    elif tree.op == op:
        for arg in tree.args:
            yield from _operands(arg, op)
    else:
        yield tree


def split_of(law: Law, seed: int) -> str:
    """Return the split that holds every law of this form."""
    form = form_of(law.tree)
    return str(random_stream(seed, "split", form).choice([*SPLITS], p=[*SPLITS.values()]))


def generate_laws(split: str, size: int, seed: int) -> list[Law]:
    """Return so many laws of a split, with two, three and four variables in turn."""
    laws: list[Law] = []
    for case in count():
        if len(laws) == size:
            break
        law = generate_law(case, derive_seed(seed, split), VARIABLES[len(laws) % len(VARIABLES)])
        laws += [law] * (split_of(law, seed) == split)
    return laws


def public_laws(folder: Path) -> list[Law]:
    """Return the laws in a folder that have two to four inputs, each with a plain range.

    A law is left out if no other in its suite has as many inputs, since a control needs a partner.
    """
    laws = [
        law
        for law in all_laws(folder, generated=0, seed=0)
        if len(law.sampling) in VARIABLES and all(entry[0] == "uniform" for entry in law.sampling)
    ]
    counts = Counter((law.suite, len(law.sampling)) for law in laws)
    return [law for law in laws if counts[law.suite, len(law.sampling)] > 1]


def bounds_of(law: Law) -> np.ndarray:
    """Return the low and the high end of each input, (variables, 2)."""
    return np.array([entry[1:3] for entry in law.sampling], float)


def as_table(laws: list[Law]) -> pd.DataFrame:
    """Return one row for each law, with its formula and its sampling as text."""
    rows = [(law.suite, law.name, to_text(law.tree), json.dumps(law.sampling)) for law in laws]
    return pd.DataFrame(rows, columns=["suite", "name", "formula", "sampling"])


def from_table(table: pd.DataFrame) -> list[Law]:
    """Return the laws that `as_table` wrote."""
    return [
        Law(suite, name, parse(formula, LAW_SYNTAX), json.loads(sampling))
        for suite, name, formula, sampling in table.itertuples(index=False)
    ]
