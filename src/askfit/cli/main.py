"""The `askfit` command."""

from pathlib import Path
from typing import Annotated

import typer

from askfit import __version__
from askfit.errors import AskfitError
from askfit.pipeline.scaffold import write_workflow

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"askfit {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Neural symbolic regression that asks for its data."""


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the Snakemake workflow into DIR. Nothing is overwritten."""
    try:
        write_workflow(folder)
    except AskfitError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Wrote the workflow to {folder}. To try it, run this there:")
    typer.echo("  snakemake --cores all --config preset=demo")
