"""Test files in SymbolicGPT's JSON Lines format. Light enough to run before any job starts.

Downloading the 966 public test functions of SymbolicGPT, on which QUOSR reports its results.
"""

import hashlib
import json
import math
import re
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

from askfit.errors import AskfitError
from askfit.expr.parser import FormulaError, parse
from askfit.files import write_file
from askfit.text import read_utf8

MAX_MEGABYTES = 200
MAX_POINTS = 1000


class Row(NamedTuple):
    """One test function: its text with numbers, its skeleton, its scoring x and its own x."""

    line: int
    formula: str
    skeleton: str
    x_score: list[float]
    x: list[float]


def read_test_file(path: Path, own_x: bool = False) -> list[Row]:
    """Reads `EQ`, `Skeleton` and `XT`, and with `own_x` also `X`. y is always recomputed."""
    rows = []
    for number, line in enumerate(read_utf8(path, MAX_MEGABYTES).split("\n"), start=1):
        try:
            if line.strip():
                rows.append(Row(number, *_read_row(line, own_x)))
        except AskfitError as error:
            raise AskfitError(f"{path}, line {number}: {error}.") from None
    if not rows:
        raise AskfitError(f"{path} has no rows.")
    return rows


def _read_row(line: str, own_x: bool) -> tuple[str, str, list[float], list[float]]:
    try:
        pairs = json.loads(line, parse_int=float, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple):
        raise AskfitError("expected one complete JSON object on each line")
    formula, skeleton = (_formula(key, _field(pairs, key)) for key in ("EQ", "Skeleton"))
    return formula, skeleton, _points(pairs, "XT"), _points(pairs, "X") if own_x else []


def _field(pairs: tuple[tuple[str, Any], ...], key: str) -> Any:
    values = [value for name, value in pairs if name.strip().lower() == key.lower()]
    if len(values) != 1:
        raise AskfitError(f"the key {key} " + ("is repeated" if values else "is missing"))
    return values[0]


def _formula(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise AskfitError(f"{key} should be text")
    # The format's "log" is ln(sqrt(u^2 + 1e-5)).
    text = re.sub(r"(?i)\blog\b", "softlog", value.strip())
    try:
        nodes = list(parse(text).walk())
    except FormulaError as error:
        raise AskfitError(
            f"in {key}, {str(error).replace(', softlog', '').replace('softlog', 'log')}"
        ) from None
    if any(node.op == "var" and node.value for node in nodes):
        raise AskfitError(f"{key} has a variable other than x1")
    if key == "EQ" and any(node.op == "const" for node in nodes):
        raise AskfitError("EQ needs numbers in place of C")
    return text


def _points(pairs: tuple[tuple[str, Any], ...], key: str) -> list[float]:
    value = _field(pairs, key)
    if isinstance(value, list) and 2 <= len(value) <= MAX_POINTS:
        points = [p[0] if isinstance(p, list) and len(p) == 1 else p for p in value]
        if all(isinstance(point, float) and math.isfinite(point) for point in points):
            return points
    raise AskfitError(
        f"{key} should hold 2 to {MAX_POINTS} finite points of one variable, "
        "such as [[3.1], [-4.2]]"
    )


PUBLIC_URL = (
    "https://raw.githubusercontent.com/OneSn1pe/symbolicgpt/"
    "569c21f04fcda36082cb567b6a7c34033b2ede9d/datasets/"
    "1Var_RandSupport_FixedLength_-3to3_-5.0to-3.0-3.0to5.0_30Points/Test/"
    "0_1_0_13062021_174033.json"
)
PUBLIC_SHA256 = "f41a9e8cc6b24b66ebcc8bc22eb61bc108c500cd8bd4f0636c23d8b8190fc7d1"
MAX_BYTES = 200_000_000
TIMEOUT_SECONDS = 30


def download_test_file(url: str, sha256: str, cache: Path) -> bytes:
    """Return the file's contents, which are fetched only if the folder `cache` lacks them."""
    copy = cache / f"{sha256}.jsonl"
    if copy.is_file() and hashlib.sha256(content := copy.read_bytes()).hexdigest() == sha256:
        return content
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise _unavailable(url, str(getattr(error, "reason", error))) from None
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise _unavailable(url, f"what came has the SHA-256 {found}, and should have {sha256}")
    write_file(copy, content)
    return content


def _unavailable(url: str, cause: str) -> AskfitError:
    return AskfitError(
        f"Cannot download QUOSR's test functions: {cause}.\n"
        f"Fetch {url} on a machine that can reach it, and name the copy in quosr.test.file. "
        "To score the generated test set alone, set quosr.test.download to false."
    )
