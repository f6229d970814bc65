"""Reads the labels that put rows into groups."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from askfit.errors import AskfitError
from askfit.io.cells import quote
from askfit.io.table import Table


@lru_cache(maxsize=10_000)
def clean_label(cell: str) -> str:
    """Remove the differences that nobody can see: spacing, invisible marks, forms of accents."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text == "#N/A" else "".join(filter(str.isprintable, text))


@lru_cache(maxsize=10_000)
def label_key(label: str) -> str:
    """Return what labels share that differ in letter case, a closing point or trailing zeros."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return (text.rstrip("0") if re.fullmatch(r"-?\d+\.\d+", text) else text).removesuffix(".")


def read_labels(table: Table, place: int) -> list[str]:
    """Return each row's group, or "". Labels that look alike are refused without `--labels`."""
    labels, mode = [*map(clean_label, table.column(place))], table.options.labels
    usual: dict[str, str] = {}
    for label, _ in Counter(labels if mode != "exact" else ()).most_common():
        if (group := usual.setdefault(label_key(label), label)) != label:
            table.notes.append(f"Took {quote(label)} for the group {group}.")
            if not mode:
                raise AskfitError(
                    f"the labels {quote(group)} and {quote(label)} may be one group or two. Keep "
                    "them apart with --labels exact, or merge them with --labels ignore-case"
                )
    # Programs write the group 7 as 7.0.
    names = {key: re.sub(r"^(-?\d+)\.0$", r"\1", name) for key, name in usual.items()}
    return [names.get(label_key(label), label) for label in labels]
