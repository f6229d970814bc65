"""What `fit` and `suggest` share: a table in, and text or JSON out."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from askfit.cli.compiling import announce_compiling
from askfit.errors import AskfitError
from askfit.sheets.measurements import Measurements, read_measurements

PLOT_FORMATS = (".png", ".pdf", ".svg")
PLOT_DPI = 150


@dataclass(frozen=True)
class Request:
    file: Path
    x: str | None
    y: str | None
    sigma: str | None
    plot: Path | None
    json: bool
    model: Path | None
    seed: int

    def read(self, allow_empty: bool = False) -> Measurements:
        """A plot that cannot be written is refused now, before the search."""
        if self.plot and self.plot.suffix.lower() not in PLOT_FORMATS:
            raise AskfitError(f"The plot's name should end in {', '.join(PLOT_FORMATS)}.")
        if self.plot and self.plot.resolve() == self.file.resolve():
            raise AskfitError("The plot would overwrite the data. Give it another name.")
        table = read_measurements(self.file, self.x, self.y, self.sigma, allow_empty)
        for note in table.notes:
            typer.echo(note, err=True)
        announce_compiling()
        return table

    def answer(self, record: dict[str, Any], lines: list[str]) -> None:
        typer.echo(json.dumps(record, indent=2) if self.json else "\n".join(lines))


def shown(name: str) -> str:
    """A column's name as it stands in a formula, where c1 would be a constant."""
    plain = "".join(letter if letter.isprintable() else " " for letter in name)
    return plain if plain.isidentifier() and not re.fullmatch(r"c\d+", plain) else f"[{plain}]"


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
