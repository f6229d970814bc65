"""This module holds the first steps of `askfit fit` and `askfit suggest`.

Both commands read a table, and take the same options for formulas and for the error model. A
`Request` holds those options as they were typed, and converts them for the fitting code.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any

import typer
from numba.core import event

from askfit.api.analysis import Settings
from askfit.cli.options import parse_bounds, parse_constants, parse_read_options
from askfit.errors import AskfitError
from askfit.io.reading import Measurements, read_measurements

PLOT_FORMATS = (".png", ".pdf", ".svg")
COLUMN_OPTIONS = ("x", "y", "sigma", "by", "subject", "trials", "x_sigma", "where")


@dataclass(frozen=True)
class Request:
    """A request holds a subcommand's arguments by their names, which `options.py` describes."""

    arguments: Mapping[str, Any]

    @property
    def plot(self) -> Path | None:
        """Return the file to draw, if there is one."""
        return self.arguments["plot"]

    def settings(self) -> Settings:
        """Return the options that `SymbolicRegressor` has too, as it would take them."""
        given = {key: self.arguments.get(key) for key in (field.name for field in fields(Settings))}
        given = {key: v.value if isinstance(v, Enum) else v for key, v in given.items()}
        given |= {key: parse_constants(f"--{key}", given[key]) for key in ("start", "fix")}
        given |= {"bounds": parse_bounds(given["bounds"]), "random_state": self.arguments["seed"]}
        given |= {"n_jobs": self.arguments.get("jobs")}
        return Settings(**{key: value for key, value in given.items() if value is not None})

    def read_table(self, allow_empty: bool = False) -> Measurements:
        """Read the file, and print the reader's notes on standard error.

        The plot's name is checked first, so that a mistake in it does not waste a search.
        """
        file, options = self.arguments["file"], parse_read_options(self.arguments)
        if self.plot and self.plot.suffix.lower() not in PLOT_FORMATS:
            raise AskfitError(f"The plot's name should end in {', '.join(PLOT_FORMATS)}.")
        if self.plot and self.plot.resolve() == file.resolve():
            raise AskfitError("The plot would overwrite the data. Give it another name.")
        columns = {key: self.arguments.get(key) for key in COLUMN_OPTIONS}
        given: dict[str, Any] = {key: name for key, name in columns.items() if name is not None}
        table = read_measurements(file, allow_empty=allow_empty, options=options, **given)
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
            typer.echo("Compiling. This takes a minute or two, on the first run only.", err=True)
        self.is_shown = True

    def on_end(self, _: object) -> None:
        """Do nothing. Numba requires this method of every listener."""
