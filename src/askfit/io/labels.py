"""Reads the labels that put rows into groups."""

import re
import unicodedata
from collections import Counter

from askfit.errors import AskfitError
from askfit.io.cells import quote
from askfit.io.table import Table


def clean_label(cell: str) -> str:
    """Remove the differences that nobody can see: spacing, invisible marks, forms of accents."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text == "#N/A" else "".join(filter(str.isprintable, text))


def label_key(label: str) -> str:
    """Return what labels share that differ in letter case, a closing point or trailing zeros."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return (text.rstrip("0") if re.fullmatch(r"-?\d+\.\d+", text) else text).removesuffix(".")


def read_labels(table: Table, place: int) -> list[str]:
    """Return each row's group, or "". Labels that look alike are refused without `--labels`."""
    cells, mode = table.column(place), table.options.labels
    usual, groups = dict[str, str](), {}
    for cell, _ in Counter(cells).most_common():
        label = clean_label(cell)
        group = label if mode == "exact" else usual.setdefault(label_key(label), label)
        if group != label and not mode:
            raise AskfitError(
                f"the labels {quote(group)} and {quote(label)} (line "
                f"{table.rows[cells.index(cell)].line}) may be one group or two. Keep them apart "
                "with --labels exact, or merge them with --labels ignore-case"
            )
        table.notes += [f"Took {quote(label)} for the group {group}."] if group != label else []
        # Programs write the group 7 as 7.0.
        groups[cell] = group if mode == "exact" else re.sub(r"^(-?\d+)\.0$", r"\1", group)
    return [groups[cell] for cell in cells]
