"""The `askfit` command. Each subcommand imports what it needs, so that `--help` is instant."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from askfit import __version__
from askfit.cli import options as o
from askfit.cli.parsing import Command, read_names
from askfit.errors import AskfitError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except AskfitError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    except ModuleNotFoundError as error:  # after a light install
        typer.echo(f"This needs {error.name}, which only a full install of askfit has.", err=True)
        raise typer.Exit(1) from None


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"askfit {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Neural symbolic regression that asks for its data."""
    # Much of a short run would go on idle threads, and on looking for garbage among imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@app.command(cls=Command)
def fit(
    file: o.File,
    x: o.XColumns = None,
    y: o.YColumn = None,
    sigma: o.Sigma = None,
    errors: o.ErrorKind = None,
    robust: o.Robust = False,
    formula: o.Formulas = None,
    law: o.Laws = None,
    search: o.Search = False,
    start: o.Starts = None,
    bounds: o.Bounds = None,
    fix: o.Fixes = None,
    derive: o.Derive = None,
    by: o.By = None,
    shared: o.Shared = None,
    without: o.Without = None,
    effort: o.Effort = 1.0,
    plot: o.Plot = None,
    log: o.LogAxes = None,
    json: o.Json = False,
    model: o.Model = None,
    seed: o.Seed = 0,
    encoding: o.Encoding = None,
    sheet: o.SheetName = None,
) -> None:
    """Find a formula for a table of measurements, with error bars."""
    arguments = locals().copy()
    from askfit.cli.fit import run_fit
    from askfit.cli.request import Request

    with _plain_errors():
        request, banned = Request.of(arguments), read_names(without)
        run_fit(request, effort, search, banned, by, read_names(shared), log and str(log))


@app.command(cls=Command)
def predict(
    saved: o.SavedFit,
    at: o.At = None,
    file: o.PointsFile = None,
    inverse: o.Inverse = None,
    kind: o.BandKind = o.Kind.confidence,
    level: o.Level = 0.95,
    group: o.GroupName = None,
    json: o.Json = False,
    x: o.XColumns = None,
    encoding: o.Encoding = None,
    sheet: o.SheetName = None,
) -> None:
    """Use a saved fit: y at new points, or x at a given y, with intervals."""
    from askfit.cli.predict import backward, forward, points_in_file, points_typed, print_answers
    from askfit.engine.intervals.saved import read_saved_fit

    with _plain_errors():
        if sum(map(bool, (at, file, inverse))) != 1:
            raise AskfitError("Give one of --at, --file and --inverse.")
        if not file and (x or encoding or sheet):
            raise AskfitError("--x, --encoding and --sheet say how to read --file.")
        _, curve = read_saved_fit(saved, group)
        if inverse:
            found = backward(curve, inverse, level, kind)
        elif file:
            found = forward(
                curve, points_in_file(curve, file, x or (), encoding, sheet), level, kind
            )
        else:
            found = forward(curve, points_typed(curve, at or ()), level, kind)
        print_answers(curve, found, bool(inverse), level, kind, json)


@app.command(cls=Command)
def suggest(
    file: o.File,
    ranges: o.Ranges = None,
    allowed: o.Allowed = None,
    count: o.Count = 3,
    x: o.XColumns = None,
    y: o.YColumn = None,
    sigma: o.Sigma = None,
    errors: o.ErrorKind = None,
    robust: o.Robust = False,
    formula: o.Formulas = None,
    law: o.Laws = None,
    start: o.Starts = None,
    bounds: o.Bounds = None,
    fix: o.Fixes = None,
    derive: o.Derive = None,
    strategy: o.StrategyName = o.Strategy.committee,
    plot: o.Plot = None,
    json: o.Json = False,
    model: o.Model = None,
    seed: o.Seed = 0,
    encoding: o.Encoding = None,
    sheet: o.SheetName = None,
) -> None:
    """Say where to measure next, and why. FILE may be empty."""
    arguments = locals().copy()
    from askfit.cli.request import Request
    from askfit.cli.suggest import run_suggest

    with _plain_errors():
        run_suggest(Request.of(arguments), ranges or (), allowed or (), count, strategy)


@app.command()
def laws() -> None:
    """List the named formulas that --law takes."""
    from askfit.engine.own.laws import LAWS
    from askfit.text import aligned

    rows = []
    for law in LAWS:
        inputs = [f"x{place} is the {what}" for place, what in enumerate(law.inputs, start=1)]
        rows.append([law.name, law.formula, "; ".join([law.title, *inputs * (len(inputs) > 1)])])
    typer.echo(aligned(rows))


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write the Snakemake workflow into DIR. Nothing is overwritten."""
    from askfit.studies.pipeline.scaffold import write_workflow

    with _plain_errors():
        write_workflow(folder)
    typer.echo(f"Wrote the workflow to {folder}. To try it, run this there:")
    typer.echo("  snakemake --cores all --config preset=demo")


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[TARGET ...] [--configfile FILE ...] [--config KEY=VALUE ...]",
)
def status(context: typer.Context) -> None:
    """Show how the pipeline's run stands. It changes nothing.

    Run it where you run Snakemake, with the same targets, --config and --configfile.
    """
    from askfit.studies.pipeline.status import run_status

    with _plain_errors():
        typer.echo(run_status(context.args))
