"""Comparing a job's recipe with the one that its results were made from."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from askfit.files import HEADER_KEY
from askfit.studies.pipeline.config import leaves

_CODE_KEYS = ("code", "design", "script")  # A recipe's keys that end like this identify its code.


def describe_change(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Say how two recipes that are not equal differ."""
    changes = changed_settings(old, new)
    if any(old.get(key) != new.get(key) for key in {*old, *new} if key.endswith(_CODE_KEYS)):
        changes.append("its code changed")
    return "; ".join(changes) or "its recipe changed"


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Describe each setting that differs between two recipes.

    A key that only one of them has is no difference if it is switched off there, as a new key of a
    later release is by a value of zero, false or null.
    """
    before, after = _settings_of(old), _settings_of(new)
    changed = {key for key in before.keys() & after.keys() if before[key] != after[key]}
    changed |= {key for key in before.keys() ^ after.keys() if (before | after)[key]}
    return [
        f"{key} was {before.get(key)!s:.40} and is {after.get(key)!s:.40}"
        for key in sorted(changed)
    ]


def _settings_of(recipe: Mapping[str, Any]) -> dict[str, Any]:
    return dict(leaves({key: part for key, part in recipe.items() if not key.endswith(_CODE_KEYS)}))


def stored_recipe(outputs: Sequence[Path]) -> dict[str, Any] | None:
    """Return the recipe in the header of a job's first output that has a header."""
    # These are slow to import, and only results without a receipt need them.
    import pyarrow.parquet as pq
    from pyarrow import ArrowException
    from safetensors import SafetensorError, safe_open

    for path in outputs:
        try:
            if path.suffix == ".parquet":
                return json.loads(pq.read_schema(path).metadata[HEADER_KEY.encode()])["settings"]
            if path.suffix == ".safetensors":
                with safe_open(path, "np") as file:
                    return json.loads(file.metadata()[HEADER_KEY])["settings"]
        except (ArrowException, SafetensorError, OSError, KeyError, TypeError, ValueError):
            return None
    return None
