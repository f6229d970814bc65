"""What `fit` and `suggest` share: a table in, and text or JSON out."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from askfit.cli.compiling import announce_compiling
from askfit.engine.dataset import Dataset
from askfit.errors import AskfitError
from askfit.sheets.measurements import Sheet, read_measurements

PLOT_FORMATS = (".png", ".pdf", ".svg")


@dataclass(frozen=True)
class Request:
    """The options that both commands have."""

    file: Path
    x: str | None
    y: str | None
    sigma: str | None
    plot: Path | None
    json: bool
    model: Path | None
    seed: int
    errors: str | None
    robust: bool
    encoding: str | None
    sheet: str | None

    def read(self, allow_empty: bool = False) -> Sheet:
        """The file's table. A plot that cannot be written is refused now, not after a search."""
        if self.plot and self.plot.suffix.lower() not in PLOT_FORMATS:
            raise AskfitError(f"The plot's name should end in {', '.join(PLOT_FORMATS)}.")
        if self.plot and self.plot.resolve() == self.file.resolve():
            raise AskfitError("The plot would overwrite the data. Give it another name.")
        columns = self.x, self.y, self.sigma
        table = read_measurements(self.file, *columns, allow_empty, self.encoding, self.sheet)
        for note in table.notes:
            typer.echo(note, err=True)
        announce_compiling()
        return table

    def answer(self, data: Dataset, record: dict[str, Any], lines: list[str]) -> None:
        """Print the record if JSON was asked for, and otherwise the lines."""
        x, y = data.x_columns[0], data.y_column
        units = {"x_unit": x.unit, "x_origin": x.origin, "y_unit": y.unit, "y_origin": y.origin}
        record = record | {key: text or None for key, text in units.items()}
        typer.echo(json.dumps(record, indent=2, allow_nan=False) if self.json else "\n".join(lines))
