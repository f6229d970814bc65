"""The names by which a user may call an input's column."""

import re
from collections.abc import Sequence


def input_aliases(names: Sequence[str]) -> dict[str, int]:
    """Each one's place. "flow rate (L/min)" is also "flow rate", "flow_rate", and x or x2."""
    bare = [re.sub(r"\s*[(\[].*", "", name) for name in names]
    numbered = ["x"] if len(names) == 1 else [f"x{place + 1}" for place in range(len(names))]
    spellings = [numbered, ["_".join(name.split()) for name in bare], bare, list(names)]
    return {
        alias: place
        for aliases in spellings
        for place, alias in enumerate(aliases)
        if alias and aliases.count(alias) == 1
    }
