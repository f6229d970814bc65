"""What `fit` and `suggest` share: the table and the formulas that they were given."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import typer

from askfit.api.inputs import read_formulas
from askfit.cli.options import read_bounds, read_options, read_values
from askfit.cli.terminal import announce_compiling
from askfit.dataset import Dataset
from askfit.errors import AskfitError
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.io.reading import Measurements, read_measurements
from askfit.io.table import ReadOptions

PLOT_FORMATS = (".png", ".pdf", ".svg")


@dataclass(frozen=True)
class Request:
    """The options that both commands have, as they were typed."""

    file: Path
    x: list[str] | None
    y: str | None
    sigma: str | None
    plot: Path | None
    json: bool
    model: Path | None
    seed: int
    errors: str | None
    robust: bool
    reading: ReadOptions
    formula: list[str] | None
    law: list[str] | None
    start: list[str] | None
    fix: list[str] | None
    bounds: list[str] | None
    derive: list[str] | None
    absolute_sigma: bool

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> Self:
        """From a command's arguments, by name."""
        arguments = {"absolute_sigma": False} | arguments | {"reading": read_options(arguments)}
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def options(self) -> Options:
        """Those that do not depend on the table."""
        values = read_values("--start", self.start), read_values("--fix", self.fix)
        known, errors = (
            Constraints(*values, read_bounds(self.bounds)),
            self.errors and str(self.errors),
        )
        return Options(
            known=known,
            seed=self.seed,
            errors=errors,
            absolute_sigma=self.absolute_sigma,
            robust=self.robust,
        )

    def formulas(self, data: Dataset) -> list[UserFormula]:
        """Those of --formula and --law."""
        return read_formulas(self.formula or [], self.law or [], data)

    def read(self, allow_empty: bool = False, by: str | None = None) -> Measurements:
        """The file's table. A plot that cannot be written is refused now, not after a search."""
        if self.plot and self.plot.suffix.lower() not in PLOT_FORMATS:
            raise AskfitError(f"The plot's name should end in {', '.join(PLOT_FORMATS)}.")
        if self.plot and self.plot.resolve() == self.file.resolve():
            raise AskfitError("The plot would overwrite the data. Give it another name.")
        columns = self.x, self.y, self.sigma
        table = read_measurements(self.file, *columns, allow_empty, by, self.reading)
        for note in table.notes:
            typer.echo(note, err=True)
        announce_compiling()
        return table
