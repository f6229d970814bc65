"""`python -m askfit.studies.pipeline.rehearsal`, in the workflow's folder."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from askfit.errors import AskfitError
from askfit.studies.pipeline.folders import rehearsal_folder, results_folder
from askfit.studies.pipeline.rehearsal.playing import rehearse
from askfit.studies.pipeline.rehearsal.projection import write_report
from askfit.studies.pipeline.rehearsal.rules import GPU_RULES
from askfit.studies.pipeline.startup import read_layers


def main(
    rules: Annotated[list[str] | None, typer.Argument(help="By default, every GPU rule.")] = None,
    configfile: Annotated[list[Path] | None, typer.Option(help="As for Snakemake.")] = None,
    folder: Annotated[
        Path | None, typer.Option(help="By default, under results/rehearsal.")
    ] = None,
) -> None:
    """Rehearse the GPU jobs on this machine, one after another."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.INFO)
    try:
        if unknown := sorted(set(rules or []) - set(GPU_RULES)):
            raise AskfitError(f"{unknown[0]} is not one of {', '.join(GPU_RULES)}.")
        config = read_layers(Path(), configfile or [])
        folder = folder or rehearsal_folder(results_folder(config.preset, config.run))
        print(write_report(rehearse(config, folder, rules or GPU_RULES), config, folder))
    except AskfitError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    typer.run(main)
