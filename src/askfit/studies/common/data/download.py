"""Downloading the 966 public test functions of SymbolicGPT, on which QUOSR reports its results."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from askfit.errors import AskfitError
from askfit.files import write_file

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
