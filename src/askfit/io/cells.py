"""This module classifies the text of a cell as a number, a date, words or a missing value.

The rest of the package infers a file's layout from these classes, which `kinds_of` writes as one
letter for each cell. The patterns here are also used later, to convert the cells to numbers.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

MAX_QUOTED_LENGTH = 50  # A message quotes at most this many characters of a file.
# These cells are missing values. Letter case matters, because "Na" is a column's name.
MISSING = {"", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"}
# This matches a comment mark. A spreadsheet's errors, such as #N/A and #DIV/0!, are not comments.
COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])(?:#+|%+|//)\s*")
# This replaces typographic dashes, spaces and apostrophes, and then the full-width forms.
_TO_ASCII = str.maketrans("\u2212\u2013\u2014\xa0\u202f\u2009\u2019", "---   '")
_TO_ASCII |= {ord(sign) + 0xFEE0: ord(sign) for sign in "0123456789+-.,"}
_SAME_DIGITS = str.maketrans("023456789", "111111111")

# A number has either groups of thousands or an optional exponent, for which Fortran writes D.
_NUMBER = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d*)?"
    r"|(?:\d+(?:[{mark}]\d{digits})?|[{mark}]\d+)(?:[eEdD][+-]?\d+)?)"
)
# The keys are decimal marks. "1." is a number, but "1," is a cell and its separator.
NUMBER = {
    ".": re.compile(_NUMBER.format(mark=".", group=",", digits="*")),
    ",": re.compile(_NUMBER.format(mark=",", group=".", digits="+")),
}
# For each decimal mark, this table turns a number into text that `float` reads.
TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans("dD,", "ee.", ". '")}
# In 1,234 or 1.234, the mark may be a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# A quantity is a number with a symbol before it or a unit after it, such as $12, 45% or 12.5 mV.
QUANTITY = re.compile(
    r"(?P<before>[$€£¥#]?) ?(?P<number>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:[eEdD][-+]?\d+)?) ?"
    r"(?P<after>(?:[^\W\d_]|[%‰°$€£/])(?:[\w%°/^*·⁻.()-]| (?=[^\W\d]))*)?"
)
# This matches dates and clock times roughly, and `times.py` reads them exactly.
TIME = re.compile(
    r"(?i)(?!\d+ \d+ )(?:\d{1,4}([-/. ])(?:\d\d?|[a-z]{3,9})\1\d\d?(?:\d\d)?|\d{4}-\d\d"
    r"|[a-z]{3,9} \d\d?,? \d{4}|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
    r"[ -]\d\d(?:\d\d)?)(?:[T ]+\d\d?:\d\d[\d:.+Z-]*(?: ?[AP]M| UTC)?)?"
    r"|\d+:\d\d(?::\d\d,\d+|[\d:.]*)(?: ?[AP]M)?"
)
# This matches one common unit, with any SI prefix and power.
_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:mol|Hz|Pa|eV|Wh|bar|rad|cal|[Oo]hm|Bq|Gy|Sv|pc|[msgAKNJWVCFSTHLlMΩ])"
    r"|[°º] ?[CF]?|deg ?[CF]?|%|Å|h|hr|d|yr|min|sec|atm|psi|[Tt]orr|mmHg|pp[mb]|rpm|dB|in|ft|lb|AU"
    r"|a\.?u\.?|(?:second|minute|hour|day|year|met(?:er|re)|gram|volt|degree|count|unit)s?)"
    r"(?:\^?-?\d|[⁻¹²³]+)?"
)
# A unit is a product or quotient of those, or text in brackets.
UNIT = re.compile(rf"\(\D.*\)|\[.*\]|(?:1/)?{_SYMBOL}(?:[ /*·.]{_SYMBOL})*")
# Accountants write a negative number as (1.5) or 1.5-.
_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
# This matches a cell that starts as a number does, such as <0.1 or ca. 5, but not 1/T or 10^3.
_NUMERIC = re.compile(r"(?i)(?!1/\D|11\^)(about|approx|ca\.)?[-+<>~≤≥$€£¥#. ]*(\d|inf(inity)?$|∞)")


def clean_cell(cell: str) -> str:
    """Return the cell stripped, with ASCII signs and digits. (1.5) and 1.5- become -1.5."""
    text = (cell if cell.isascii() else cell.translate(_TO_ASCII)).strip()
    if text[:1] == "-" and text[1:2] in ("$", "€", "£", "¥"):  # -$3 becomes $-3.
        return f"{text[1]}-{text[2:]}"
    match = text[-1:] in ")-" and _NEGATIVE.fullmatch(text)
    return f"-{match[1] or match[2]}" if match else text


def kinds_of(cells: Sequence[str]) -> str:
    """Return one letter for each cell, up to the last one that is not missing.

    The letter is "n" for a number, a date or a time, "q" for a quantity with a unit, "?" for a
    faulty number such as <0.1, "w" for words, and "-" for a missing value.
    """
    # Cells that differ only in their digits are of one kind, so a long file has few to classify.
    patterns = "\0".join(cells).translate(_SAME_DIGITS).split("\0")
    return "".join(map(_kind, patterns)).rstrip("-")


@lru_cache(maxsize=10_000)
def _kind(cell: str) -> str:
    """Return the letter of one cell, as `kinds_of` defines it."""
    if (text := clean_cell(cell)) in MISSING:
        return "-"
    if any(pattern.fullmatch(text) for pattern in (*NUMBER.values(), TIME)):
        return "n"
    if not _NUMERIC.match(text):
        return "w"
    return "q" if QUANTITY.fullmatch(text) else "?"


def count_values(kinds: str) -> int:
    """Count the numbers, times and quantities among cells of these kinds."""
    return kinds.count("n") + kinds.count("q")


def guess_number(cell: str) -> float:
    """Return the cell's number or NaN, taking its last point or comma for the decimal mark.

    This serves to judge a file's layout, before the real decimal mark of each column is known.
    """
    text = match["number"] if (match := QUANTITY.fullmatch(clean_cell(cell))) else ""
    mark = "," if text.rfind(",") > text.rfind(".") else "."
    return float(text.translate(TO_PYTHON[mark]) if NUMBER[mark].fullmatch(text) else "nan")


def name_key(name: str) -> str:
    """Return a key for comparing names, which ignores case, extra spaces and a comment mark."""
    return " ".join(name.lstrip(" #%").casefold().split())


def quote(*cells: str) -> str:
    """Put cells in quotes for a message, and shorten them if they are long."""
    text = " ".join(cell.strip() for cell in cells).strip()
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else text[: MAX_QUOTED_LENGTH - 3] + "...")
