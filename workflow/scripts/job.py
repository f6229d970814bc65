"""What every script needs from Snakemake: its files, its recipe, its log and its receipt."""

import gc
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any, Self

import psutil

from askfit.errors import AskfitError
from askfit.pipeline.receipt import Receipt, processor

log = logging.getLogger("askfit")


class Job:
    """`with Job(snakemake) as job:` logs to the job's file and to the terminal."""

    def __init__(self, snakemake: Any) -> None:
        self.snakemake, self.wildcards = snakemake, snakemake.wildcards
        self.recipe: dict[str, Any] = json.loads(snakemake.params.recipe)

    def __enter__(self) -> Self:
        name = " ".join([self.snakemake.rule, *self.wildcards])
        logging.basicConfig(
            format=f"%(asctime)s {name}: %(message)s",
            datefmt="%H:%M:%S",
            handlers=[logging.FileHandler(self.snakemake.log[0]), logging.StreamHandler()],
        )
        logging.captureWarnings(True)
        log.setLevel(logging.INFO)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: Any) -> None:
        gc.freeze()  # collecting torch's objects on the way out would cost each job a second
        if isinstance(error, Exception):
            log.error("%s", error, exc_info=None if isinstance(error, AskfitError) else error)
            sys.exit(1)
        if not error:
            self._receipt().save(Path(self.snakemake.log[0]).with_suffix(".json"))

    def _receipt(self) -> Receipt:
        files = (list(map(str, paths)) for paths in (self.inputs(), self.outputs()))
        times = psutil.Process().create_time(), time.time()
        return Receipt(self.snakemake.rule, *files, *times, self.hardware)

    @property
    def hardware(self) -> str:
        return processor()

    @property
    def seed(self) -> int:
        return self.recipe["seed"]

    @property
    def labels(self) -> dict[str, Any]:
        """The wildcards, as columns for a table."""
        return dict(self.wildcards.items()) | {"seed": int(self.wildcards.seed)}

    def inputs(self, name: str | None = None) -> list[Path]:
        return _paths(self.snakemake.input, name)

    def outputs(self, name: str | None = None) -> list[Path]:
        return _paths(self.snakemake.output, name)

    def input(self, name: str | None = None) -> Path:
        (path,) = self.inputs(name)
        return path

    def output(self, name: str | None = None) -> Path:
        (path,) = self.outputs(name)
        return path


def _paths(files: Any, name: str | None) -> list[Path]:
    chosen = files[name] if name else files
    return [Path(chosen)] if isinstance(chosen, str) else [Path(file) for file in chosen]
