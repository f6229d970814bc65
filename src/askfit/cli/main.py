"""The `askfit` command. Each subcommand imports what it needs, so that `--help` is instant."""

import atexit
import gc
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from askfit import __version__
from askfit.errors import AskfitError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)


class Strategy(StrEnum):
    """The values of `--strategy`."""

    committee = "committee"
    quosr = "quosr"


class Errors(StrEnum):
    """The values of `--errors`."""

    equal = "equal"
    relative = "relative"
    poisson = "poisson"


class OnceEach(TyperCommand):
    """Refuses an option that is given twice, where the usual parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


File = Annotated[
    Path, Argument(metavar="FILE", help="CSV, TSV, spaced text or xlsx; - is standard input.")
]
XColumn = Annotated[str | None, Option("--x", metavar="COL", help="The input's column.")]
YColumn = Annotated[str | None, Option("--y", metavar="COL", help="The output's column.")]
Sigma = Annotated[str | None, Option(metavar="COL", help="The column of y's standard errors.")]
Plot = Annotated[Path | None, Option(metavar="OUT", help="Draw a .png, .pdf or .svg file.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Another checkpoint of the network.")]
ErrorKind = Annotated[Errors | None, Option(case_sensitive=False, help="How y's errors vary.")]
Robust = Annotated[bool, Option("--robust", help="Set wild rows aside, up to 30% of them.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, such as cp1252.")]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Seed = Annotated[int, Option(metavar="N", help="Another seed makes another search.")]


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


@app.command(cls=OnceEach, context_settings={"allow_extra_args": True})
def fit(
    context: typer.Context,
    file: File,
    x: XColumn = None,
    y: YColumn = None,
    sigma: Sigma = None,
    formula: Annotated[
        str | None, Option(metavar="TEXT", help='Fit your own, such as "a*(1-exp(-k*x))".')
    ] = None,
    start: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE ...", help="Starting values for --formula.")
    ] = None,
    plot: Plot = None,
    json: Json = False,
    effort: Annotated[float, Option(metavar="TIMES", help="Search longer, or less.")] = 1.0,
    model: Model = None,
    seed: Seed = 0,
    errors: ErrorKind = None,
    robust: Robust = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Find a formula for a table of measurements, with error bars."""
    from askfit.cli.fit import run_fit
    from askfit.cli.request import Request

    # An option takes one value, so in `--start a=1 b=2` the second arrives as an extra argument.
    if context.args and not start:
        context.fail(f"Got an unexpected extra argument ({context.args[0]})")
    extras = context.args
    if extras and "=" in file.name and not file.exists():  # FILE came after them
        file, extras = Path(extras[-1]), [str(file), *extras[:-1]]
    with _plain_errors():
        request = Request(
            file,
            x,
            y,
            sigma,
            plot,
            json,
            model,
            seed,
            errors and errors.value,
            robust,
            encoding,
            sheet,
        )
        run_fit(request, formula, [*(start or []), *extras], effort)


@app.command(cls=OnceEach)
def suggest(
    file: File,
    bounds: Annotated[
        tuple[float, float], Option("--range", metavar="LOW HIGH", help="The x you can measure.")
    ],
    count: Annotated[int, Option("-n", metavar="N", help="How many points.")] = 3,
    x: XColumn = None,
    y: YColumn = None,
    sigma: Sigma = None,
    strategy: Annotated[
        Strategy,
        Option(
            case_sensitive=False,
            help="Where candidate formulas disagree, or where a learned policy asks.",
        ),
    ] = Strategy.committee,
    plot: Plot = None,
    json: Json = False,
    model: Model = None,
    seed: Seed = 0,
    errors: ErrorKind = None,
    robust: Robust = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Say where to measure next, and why. FILE may be empty."""
    from askfit.cli.request import Request
    from askfit.cli.suggest import run_suggest

    with _plain_errors():
        request = Request(
            file,
            x,
            y,
            sigma,
            plot,
            json,
            model,
            seed,
            errors and errors.value,
            robust,
            encoding,
            sheet,
        )
        run_suggest(request, bounds, count, strategy)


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
