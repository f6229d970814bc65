"""Turns the options that say how to read a file into the reader's own."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from askfit.errors import AskfitError
from askfit.io.table import ReadOptions

SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Check and convert a command's arguments that have the names of the reader's options."""
    typed = ReadOptions(**{key: arguments[key] for key in ReadOptions._fields if key in arguments})
    sep, decimal = typed.sep and SEPARATORS.get(typed.sep.lower(), typed.sep), typed.decimal
    if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
        raise AskfitError(f"--sep takes one character, tab or space, not {sep!r}.")
    if decimal is not None and decimal.lower() not in DECIMAL_MARKS:
        raise AskfitError(f"--decimal takes point or comma, not {decimal!r}.")
    try:
        b"\0\0\0\0".decode(typed.encoding or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise AskfitError(f"There is no encoding {typed.encoding!r}. Try cp1252.") from None
    return typed._replace(
        sep=sep,
        decimal=decimal and DECIMAL_MARKS[decimal.lower()],
        na=tuple(typed.na or ()),
        skip_rows=_read_line_ranges(arguments["skip_rows"]),
    )


def _read_line_ranges(text: str | None) -> tuple[range, ...]:
    """A plain number stands for that many lines at the top, and 12-14 or 40- for those lines."""
    ranges = []
    for place, part in enumerate([] if text is None else text.split(",")):
        found = re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", part.strip())
        if not found or (place and not found[2]) or int(found[3] or sys.maxsize) < int(found[1]):
            raise AskfitError(
                "--skip-rows takes the number of lines to skip at the top, or ranges of lines as "
                f"in 7-7,12-14,40-, not {text!r}."
            )
        first, last = (found[1], found[3] or sys.maxsize) if found[2] else (1, found[1])
        ranges.append(range(int(first), int(last) + 1))
    return tuple(ranges)
