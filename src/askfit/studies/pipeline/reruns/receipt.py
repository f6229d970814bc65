"""What each finished job leaves: what it was made from, what it made, its times and hardware.

Receipts are kept with the results, and they alone say whether a result is up to date.
"""

import hashlib
import json
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from askfit.files import write_file


class JobSpec(NamedTuple):
    """One job of the workflow, as its rule declares it."""

    rule: str
    name: str  # the rule and its wildcards
    recipe: dict[str, Any]  # its settings, its seed and the digest of its code
    inputs: list[Path]
    outputs: list[Path]
    log: Path

    @classmethod
    def of(
        cls,
        rule: str,
        wildcards: Iterable[str],
        params: Mapping[str, Any],
        inputs: Iterable[str],
        outputs: Iterable[str],
        log: str,
    ) -> Self:
        others = {name: value for name, value in params.items() if name != "recipe"}
        # An environment holds the paths of one machine. The recipe has the digest of its pins.
        data = [Path(file) for file in inputs if not file.startswith(".envs/")]
        return cls(
            rule,
            " ".join([rule, *wildcards]),
            json.loads(params["recipe"]) | json.loads(json.dumps(others)),
            data,
            list(map(Path, outputs)),
            Path(log),
        )

    @property
    def receipt(self) -> Path:
        """The log's path, with `receipts` for `logs`."""
        parts = list(self.log.with_suffix(".json").parts)
        parts[parts.index("logs", 2)] = "receipts"
        return Path(*parts)


class Stamp(NamedTuple):
    """A file's digest, with the size and date that spare reading it again."""

    sha256: str
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path, sha256: str | None = None) -> Self:
        status = path.stat()
        return cls(sha256 or content_sha256(path), status.st_size, status.st_mtime_ns)

    def renewed(self, path: Path) -> Self:
        """The file's stamp as it is now."""
        return self if self == self.of(path, self.sha256) else self.of(path)


class Receipt(NamedTuple):
    """What a finished job was made from, what it made, and where and when."""

    rule: str
    inputs: list[str]
    outputs: list[str]
    started: float  # seconds since 1970, of the last attempt
    ended: float
    hardware: str
    # Receipts that lie under `logs/` have none of the following.
    recipe: dict[str, Any] | None = None
    input_sha256: Sequence[str | None] = ()
    stamps: Sequence[Stamp] = ()  # of the outputs
    slurm_job: str | None = None

    def save(self, path: Path) -> None:
        write_file(path, json.dumps(self._asdict()))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if there is none, or it is damaged."""
        try:
            receipt = cls(**json.loads(path.read_bytes()))
            return receipt._replace(stamps=[Stamp(*stamp) for stamp in receipt.stamps])
        except (FileNotFoundError, ValueError, TypeError):
            return None


def content_sha256(path: Path) -> str:
    """Of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [(str(file.relative_to(path)), content_sha256(file)) for file in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def processor() -> str:
    """`platform` gives no model name on Linux."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    vectors = re.findall(r"\b(avx2|avx512f)\b", text)  # they set the speed, and the last digits
    return ", ".join([name[1] if name else platform.machine(), *sorted(set(vectors))])
