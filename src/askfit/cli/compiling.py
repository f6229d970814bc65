"""Telling a person at a terminal why the first run is slow."""

import sys

import typer
from numba.core import event


class _Notice(event.Listener):  # type: ignore[misc]
    due = True

    def on_start(self, _: object) -> None:
        if self.due:
            typer.echo("Compiling. This takes under a minute, on the first run only.", err=True)
        self.due = False

    def on_end(self, _: object) -> None:
        pass


def announce_compiling() -> None:
    """Say so once, if Numba starts to compile."""
    if sys.stderr.isatty():
        event.register("numba:compile", _Notice())  # code loaded from the cache raises no event
