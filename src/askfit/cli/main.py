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
from askfit.cli.options import Command, Group, PlainCommand, read_names
from askfit.cli.terminal import print_text
from askfit.errors import AskfitError

app = typer.Typer(cls=Group, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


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
        print_text(f"askfit {__version__}")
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
    absolute_sigma: o.AbsoluteSigma = False,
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
    sep: o.Separator = None,
    decimal: o.DecimalMark = None,
    na: o.MissingValues = None,
    skip_rows: o.SkipRows = None,
    fill_down: o.FillDown = False,
    date_order: o.DateOrder = None,
    time_origin: o.TimeOrigin = None,
    labels: o.LabelMatching = None,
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
    sep: o.Separator = None,
    decimal: o.DecimalMark = None,
    na: o.MissingValues = None,
    skip_rows: o.SkipRows = None,
    fill_down: o.FillDown = False,
    date_order: o.DateOrder = None,
    labels: o.LabelMatching = None,
    by: o.GroupColumn = None,
) -> None:
    """Use a saved fit: y at new points, or x at a given y, with intervals."""
    arguments = locals().copy()
    from askfit.cli import predict as answer
    from askfit.cli.options import read_options
    from askfit.fit.intervals.saved import read_saved_fit, read_saved_groups

    with _plain_errors():
        reading = read_options(arguments)
        if sum(map(bool, (at, file, inverse))) != 1:
            raise AskfitError("Give one of --at, --file and --inverse.")
        if not file and (x or by or any(reading)):
            raise AskfitError("--x, --by and the options for reading a file need --file.")
        if by and group is not None:
            raise AskfitError("Give either --group for one curve, or --by for each row's own.")
        groups = read_saved_groups(saved) if file and group is None else {}
        if by and not groups:
            raise AskfitError("This fit has no groups, so drop --by.")
        fits = groups or {"": read_saved_fit(saved, group)}
        record, curve = next(iter(fits.values()))
        if file:
            found = answer.at_rows(fits, file, x or (), by, reading, level, kind)
        elif inverse:
            found = answer.warned(answer.backward(curve, inverse, level, kind), [record])
        else:
            X = answer.points_typed(curve, at or ())
            found = answer.warned(answer.forward([curve], X, level, kind), [record])
        answer.print_answers(curve, found, bool(inverse), level, kind, json)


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
    sep: o.Separator = None,
    decimal: o.DecimalMark = None,
    na: o.MissingValues = None,
    skip_rows: o.SkipRows = None,
    fill_down: o.FillDown = False,
    date_order: o.DateOrder = None,
    time_origin: o.TimeOrigin = None,
) -> None:
    """Say where to measure next, and why. FILE may be empty."""
    arguments = locals().copy()
    from askfit.cli.request import Request
    from askfit.cli.suggest import run_suggest

    with _plain_errors():
        run_suggest(Request.of(arguments), ranges or (), allowed or (), count, strategy)


@app.command(cls=PlainCommand)
def laws() -> None:
    """List the named formulas that --law takes."""
    from askfit.fit.parametric.laws import LAWS
    from askfit.text import aligned

    rows = []
    for law in LAWS:
        inputs = [f"x{place} is the {what}" for place, what in enumerate(law.inputs, start=1)]
        rows.append([law.name, law.formula, "; ".join([law.title, *inputs * (len(inputs) > 1)])])
    print_text(aligned(rows))


@app.command(cls=PlainCommand)
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write the Snakemake workflow into DIR. Nothing is overwritten."""
    from askfit.pipeline.folders import write_workflow

    with _plain_errors():
        write_workflow(folder)
    print_text(f"Wrote the workflow to {folder}. To try it, run this there:")
    print_text("  snakemake --cores all --config preset=demo")


@app.command(
    cls=PlainCommand,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[TARGET ...] [--configfile FILE ...] [--config KEY=VALUE ...]",
)
def status(context: typer.Context) -> None:
    """Show how the pipeline's run stands. It changes nothing.

    Run it where you run Snakemake, with the same targets, --config and --configfile.
    """
    from askfit.pipeline.status import run_status

    with _plain_errors():
        print_text(run_status(context.args))
