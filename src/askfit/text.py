"""Tables for a terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Columns set to the left, or with `numbers` all but the first set to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    pad = str.rjust if numbers else str.ljust
    lines = ("  ".join([name.ljust(first), *map(pad, cells, widths)]) for name, *cells in rows)
    return "\n".join(line.rstrip() for line in lines)
