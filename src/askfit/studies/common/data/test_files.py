"""This module reads test files in SymbolicGPT's JSON Lines format, and downloads the public one.

The public file has the 966 test functions on which QUOSR reports its results. The module imports
little, so that the pipeline can validate a test file before any job starts.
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

MAX_MEGABYTES = 200  # A test file may be this large.
MAX_POINTS = 1000  # A row may have this many points.

# QUOSR's test functions are pinned to one commit and verified by their checksum.
PUBLIC_URL = (
    "https://raw.githubusercontent.com/OneSn1pe/symbolicgpt/"
    "569c21f04fcda36082cb567b6a7c34033b2ede9d/datasets/"
    "1Var_RandSupport_FixedLength_-3to3_-5.0to-3.0-3.0to5.0_30Points/Test/"
    "0_1_0_13062021_174033.json"
)
PUBLIC_SHA256 = "f41a9e8cc6b24b66ebcc8bc22eb61bc108c500cd8bd4f0636c23d8b8190fc7d1"
TIMEOUT_SECONDS = 30


class Row(NamedTuple):
    """A row holds one function of a test file."""

    line: int  # This is the row's line number in the file, counted from 1.
    formula: str  # This is `EQ`, the function with numbers for its constants.
    skeleton: str  # This is `Skeleton`, the function with `C` for each constant.
    x_score: list[float]  # This is `XT`, the points at which a prediction is scored.
    x: list[float]  # This is `X`, the measured points. It is empty unless they were asked for.


def read_test_file(path: Path, own_x: bool = False) -> list[Row]:
    """Read `EQ`, `Skeleton` and `XT` from each line, and with `own_x` also `X`.

    The file's y are ignored, because they are always recomputed from the formula.
    """
    rows = []
    for number, line in enumerate(read_utf8(path, MAX_MEGABYTES).split("\n"), start=1):
        try:
            if line.strip():
                rows.append(_read_row(number, line, own_x))
        except AskfitError as error:
            raise AskfitError(f"{path}, line {number}: {error}.") from None
    if not rows:
        raise AskfitError(f"{path} has no rows.")
    return rows


def _read_row(number: int, line: str, own_x: bool) -> Row:
    """Parse and validate the line with this number."""
    try:
        # An object is read as a tuple of (key, value) pairs, so that a repeated key is noticed.
        pairs = json.loads(line, parse_int=float, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple):
        raise AskfitError("expected one complete JSON object on each line")
    formula, skeleton = (_formula(key, _field(pairs, key)) for key in ("EQ", "Skeleton"))
    x_score = _points(pairs, "XT")
    return Row(number, formula, skeleton, x_score, x=_points(pairs, "X") if own_x else [])


def _field(pairs: tuple[tuple[str, Any], ...], key: str) -> Any:
    """Return the value of a key that must occur exactly once, ignoring case and outer spaces."""
    values = [value for name, value in pairs if name.strip().lower() == key.lower()]
    if len(values) != 1:
        raise AskfitError(f"the key {key} " + ("is repeated" if values else "is missing"))
    return values[0]


def _formula(key: str, value: Any) -> str:
    """Check that a value is a formula in x1, and return it in askfit's notation."""
    if not isinstance(value, str):
        raise AskfitError(f"{key} should be text")
    # The format's "log" is ln(sqrt(u^2 + 1e-5)), which askfit calls softlog.
    text = re.sub(r"(?i)\blog\b", "softlog", value.strip())
    try:
        nodes = list(parse(text).walk())
    except FormulaError as error:
        # The message must use the file's name for the logarithm.
        reason = str(error).replace(", softlog", "").replace("softlog", "log")
        raise AskfitError(f"in {key}, {reason}") from None
    if any(node.op == "var" and node.value for node in nodes):
        raise AskfitError(f"{key} has a variable other than x1")
    if key == "EQ" and any(node.op == "const" for node in nodes):
        raise AskfitError("EQ needs numbers in place of C")
    return text


def _points(pairs: tuple[tuple[str, Any], ...], key: str) -> list[float]:
    """Return a key's points, each of which may be a number or a list of one number."""
    value = _field(pairs, key)
    if isinstance(value, list) and 2 <= len(value) <= MAX_POINTS:
        points = [p[0] if isinstance(p, list) and len(p) == 1 else p for p in value]
        if all(isinstance(point, float) and math.isfinite(point) for point in points):
            return points
    raise AskfitError(
        f"{key} should hold 2 to {MAX_POINTS} finite points of one variable, "
        "such as [[3.1], [-4.2]]"
    )


def download_test_file(url: str, sha256: str, cache: Path) -> bytes:
    """Return the file's contents, which are fetched only if the folder `cache` lacks them."""
    cached = cache / f"{sha256}.jsonl"
    if cached.is_file() and hashlib.sha256(content := cached.read_bytes()).hexdigest() == sha256:
        return content
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_MEGABYTES * 10**6)
    except (OSError, HTTPException, ValueError) as error:
        raise _download_error(url, str(getattr(error, "reason", error))) from None
    if (actual := hashlib.sha256(content).hexdigest()) != sha256:
        raise _download_error(url, f"the file has the SHA-256 {actual}, and should have {sha256}")
    write_file(cached, content)
    return content


def _download_error(url: str, cause: str) -> AskfitError:
    """Return an error that explains how to continue without the download."""
    return AskfitError(
        f"Cannot download QUOSR's test functions: {cause}.\n"
        f"Fetch {url} on a machine that can reach it, and name the copy in quosr.test.file. "
        "To score the generated test set alone, set quosr.test.download to false."
    )
