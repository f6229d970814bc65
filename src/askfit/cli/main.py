"""This module is the entry point of the `askfit` command, and declares its subcommands.

Typer makes each function's parameters into options, and its docstring into help. The options'
types and help texts are in `options.py`. A subcommand with many options passes them on by name,
as a copy of `locals()`. Each subcommand imports what it needs when it runs, so that `--help` is
instant.
"""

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
from askfit.cli import options as opt
from askfit.cli.options import Command, Group, MultiValueCommand, parse_read_options
from askfit.cli.terminal import print_text
from askfit.errors import AskfitError

app = typer.Typer(cls=Group, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@contextmanager
def _report_errors() -> Iterator[None]:
    """Show an error that the user can correct as a message, and exit with status 1."""
    try:
        yield
    except AskfitError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    except ModuleNotFoundError as error:  # A light install leaves out torch and Snakemake.
        typer.echo(f"This needs {error.name}, which only a full install of askfit has.", err=True)
        raise typer.Exit(1) from None


def _show_version(is_requested: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if is_requested:
        print_text(f"askfit {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Neural symbolic regression that asks for its data."""
    # Without these settings, a short run would spend much of its time on idle BLAS threads, and on
    # garbage collection that scans the imported modules.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@app.command(cls=MultiValueCommand)
def fit(
    file: opt.File,
    x: opt.XColumns = None,
    y: opt.YColumn = None,
    sigma: opt.Sigma = None,
    x_sigma: opt.XSigma = None,
    trials: opt.Trials = None,
    subject: opt.Subject = None,
    where: opt.Where = None,
    errors: opt.ErrorModel = None,
    absolute_sigma: opt.AbsoluteSigma = False,
    robust: opt.Robust = False,
    formula: opt.Formulas = None,
    law: opt.Laws = None,
    peaks: opt.PeakCount = None,
    shape: opt.PeakShape = None,
    baseline: opt.Baseline = None,
    search: opt.Search = False,
    start: opt.Starts = None,
    bounds: opt.Bounds = None,
    fix: opt.Fixes = None,
    derive: opt.Derive = None,
    by: opt.By = None,
    shared: opt.Shared = None,
    without: opt.Without = None,
    effort: opt.Effort = 1.0,
    jobs: opt.Jobs = 1,
    plot: opt.Plot = None,
    log: opt.LogAxes = None,
    json: opt.Json = False,
    model: opt.Model = None,
    seed: opt.Seed = 0,
    encoding: opt.Encoding = None,
    sheet: opt.SheetName = None,
    sep: opt.Separator = None,
    decimal: opt.DecimalMark = None,
    na: opt.MissingValues = None,
    skip_rows: opt.SkipRows = None,
    fill_down: opt.FillDown = False,
    date_order: opt.DateOrder = None,
    time_origin: opt.TimeOrigin = None,
    labels: opt.LabelMatching = None,
) -> None:
    """Find a formula for a table of measurements, with error bars."""
    arguments = locals().copy()
    from askfit.cli.fit import run_fit
    from askfit.cli.request import Request

    with _report_errors():
        run_fit(Request(arguments))


@app.command(cls=MultiValueCommand)
def predict(
    saved: opt.SavedFit,
    at: opt.At = None,
    file: opt.PointsFile = None,
    inverse: opt.Inverse = None,
    pool: opt.Pool = False,
    kind: opt.BandKind = None,
    level: opt.Level = 0.95,
    group: opt.GroupName = None,
    json: opt.Json = False,
    x: opt.XColumns = None,
    encoding: opt.Encoding = None,
    sheet: opt.SheetName = None,
    sep: opt.Separator = None,
    decimal: opt.DecimalMark = None,
    na: opt.MissingValues = None,
    skip_rows: opt.SkipRows = None,
    fill_down: opt.FillDown = False,
    date_order: opt.DateOrder = None,
    labels: opt.LabelMatching = None,
    by: opt.GroupColumn = None,
) -> None:
    """Predict y at new points, or x at a given y, from a saved fit."""
    arguments = locals().copy()
    from askfit.api.fitted import Fit
    from askfit.cli.predict import predict_at, predict_file, print_predictions, solve_for_x

    with _report_errors():
        read_options = parse_read_options(arguments)
        if bool(file) == bool(at or inverse):
            raise AskfitError("Give one of --at, --file and --inverse.")
        if not file and (x or by or any(read_options)):
            raise AskfitError("--x, --by and the options for reading a file need --file.")
        if by and group is not None:
            raise AskfitError("Give either --group for one curve, or --by for each row's group.")
        if pool and not inverse:
            raise AskfitError("--pool averages the readings of --inverse, so it needs those.")
        fit = Fit.read(saved) if group is None else Fit.read(saved).group(group)
        band = str(kind or ("prediction" if pool else "confidence"))
        if file:
            result = predict_file(fit, file, x or (), by, read_options, level, band)
        elif inverse:
            result = solve_for_x(fit, inverse, at or (), pool, level, band)
        else:
            result = predict_at(fit, at or (), level, band)
        print_predictions(fit, result, level, band, as_json=json)


@app.command(cls=MultiValueCommand)
def suggest(
    file: opt.File,
    ranges: opt.Ranges = None,
    allowed: opt.Allowed = None,
    count: opt.Count = 3,
    x: opt.XColumns = None,
    y: opt.YColumn = None,
    sigma: opt.Sigma = None,
    errors: opt.ErrorModel = None,
    robust: opt.Robust = False,
    formula: opt.Formulas = None,
    law: opt.Laws = None,
    start: opt.Starts = None,
    bounds: opt.Bounds = None,
    fix: opt.Fixes = None,
    derive: opt.Derive = None,
    strategy: opt.StrategyName = opt.Strategy.committee,
    plot: opt.Plot = None,
    json: opt.Json = False,
    model: opt.Model = None,
    seed: opt.Seed = 0,
    encoding: opt.Encoding = None,
    sheet: opt.SheetName = None,
    sep: opt.Separator = None,
    decimal: opt.DecimalMark = None,
    na: opt.MissingValues = None,
    skip_rows: opt.SkipRows = None,
    fill_down: opt.FillDown = False,
    date_order: opt.DateOrder = None,
    time_origin: opt.TimeOrigin = None,
) -> None:
    """Say where to measure next, and why. FILE may be empty."""
    arguments = locals().copy()
    from askfit.cli.request import Request
    from askfit.cli.suggest import run_suggest

    with _report_errors():
        run_suggest(Request(arguments), ranges or (), allowed or (), count, strategy)


@app.command(cls=Command)
def laws() -> None:
    """List the named formulas that --law takes."""
    from askfit.fit.parametric.laws import LAWS
    from askfit.text import aligned

    rows = []
    for law in LAWS:
        inputs = [f"x{number} is the {name}" for number, name in enumerate(law.inputs, start=1)]
        description = "; ".join([law.title, *inputs]) if len(inputs) > 1 else law.title
        rows.append([law.name, law.formula, description])
    print_text(aligned(rows))


@app.command(cls=Command)
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write the Snakemake workflow into DIR. Nothing is overwritten."""
    from askfit.pipeline.folders import write_workflow

    with _report_errors():
        write_workflow(folder)
    print_text(f"Wrote the workflow to {folder}. To try it, run this there:")
    print_text("  snakemake --cores all --config preset=demo")


@app.command(
    cls=Command,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[TARGET ...] [--configfile FILE ...] [--config KEY=VALUE ...]",
)
def status(context: typer.Context) -> None:
    """Show the pipeline's progress, without changing anything.

    Run it where you run Snakemake, with the same targets, --config and --configfile.
    """
    from askfit.pipeline.status import run_status

    with _report_errors():
        print_text(run_status(context.args))
