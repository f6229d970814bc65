"""This module holds the first steps of `askfit fit` and `askfit suggest`.

Both commands read a table, and take the same options for formulas and for the error model. A
`Request` holds those options as they were typed, and converts them for the fitting code.
"""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import typer
from numba.core import event

from askfit.api.inputs import read_formulas
from askfit.cli.options import parse_bounds, parse_constants, parse_read_options
from askfit.dataset import Dataset
from askfit.errors import AskfitError
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.io.reading import Measurements, read_measurements
from askfit.io.table import ReadOptions

PLOT_FORMATS = (".png", ".pdf", ".svg")


@dataclass(frozen=True)
class Request:
    """Each field holds the command-line option of that name, which `options.py` describes."""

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
    formula: list[str] | None
    law: list[str] | None
    start: list[str] | None
    fix: list[str] | None
    bounds: list[str] | None
    derive: list[str] | None
    read_options: ReadOptions  # This gathers --sep, --decimal and the other options for reading.
    absolute_sigma: bool = False  # `askfit suggest` does not have this option.

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        """Pick the fields out of a subcommand's arguments, which are given by name."""
        names = arguments.keys() & {field.name for field in fields(cls)}
        values = {name: arguments[name] for name in names}
        return cls(**values, read_options=parse_read_options(arguments))

    def fit_options(self) -> Options:
        """Return the options of the fit that do not depend on the table."""
        start, fixed = parse_constants("--start", self.start), parse_constants("--fix", self.fix)
        return Options(
            known=Constraints(start=start, fixed=fixed, bounds=parse_bounds(self.bounds)),
            seed=self.seed,
            errors=self.errors and str(self.errors),
            absolute_sigma=self.absolute_sigma,
            robust=self.robust,
        )

    def formulas(self, data: Dataset) -> list[UserFormula]:
        """Parse the formulas of `--formula` and `--law`, in the variables of `data`."""
        return read_formulas(self.formula or [], self.law or [], data)

    def read_table(self, allow_empty: bool = False, by: str | None = None) -> Measurements:
        """Read the file, and print the reader's notes on standard error.

        The plot's name is checked first, so that a mistake in it does not waste a search.
        """
        if self.plot and self.plot.suffix.lower() not in PLOT_FORMATS:
            raise AskfitError(f"The plot's name should end in {', '.join(PLOT_FORMATS)}.")
        if self.plot and self.plot.resolve() == self.file.resolve():
            raise AskfitError("The plot would overwrite the data. Give it another name.")
        table = read_measurements(
            self.file, self.x, self.y, self.sigma, allow_empty, by, options=self.read_options
        )
        for note in table.notes:
            typer.echo(note, err=True)
        if sys.stderr.isatty():  # Code that Numba loads from its cache raises no such event.
            event.register("numba:compile", _CompileNotice())
        return table


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """This listener says once that Numba is compiling, which is why the first run is slow."""

    is_shown = False

    def on_start(self, _: object) -> None:
        """Print the notice when the first function starts to compile."""
        if not self.is_shown:
            typer.echo("Compiling. This takes under a minute, on the first run only.", err=True)
        self.is_shown = True

    def on_end(self, _: object) -> None:
        """Do nothing. Numba requires this method of every listener."""
