"""What each finished job leaves beside its log: its files, its times and its hardware."""

import json
import platform
import re
from pathlib import Path
from typing import NamedTuple

from askfit.files import write_text


class Receipt(NamedTuple):
    rule: str
    inputs: list[str]
    outputs: list[str]
    started: float  # seconds since 1970, of the last attempt
    ended: float
    hardware: str

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(self._asdict()))


def processor() -> str:
    """`platform` gives no model name on Linux."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    vectors = re.findall(r"\b(avx2|avx512f)\b", text)  # they set the speed, and the last digits
    return ", ".join([name[1] if name else platform.machine(), *sorted(set(vectors))])
