"""What every script needs from Snakemake: its files, its recipe and its seed."""

import json
import logging
from pathlib import Path
from typing import Any, Self

from askfit.pipeline.receipts import JobSpec, processor, recorded

log = logging.getLogger("askfit")


class Job:
    """`with Job(snakemake) as job:` keeps the job's log, and leaves its receipt or last words."""

    def __init__(self, snakemake: Any) -> None:
        self.snakemake, self.wildcards = snakemake, snakemake.wildcards
        self.recipe: dict[str, Any] = json.loads(snakemake.params.recipe)

    def __enter__(self) -> Self:
        given = self.snakemake
        params = dict(given.params.items())
        spec = JobSpec.of(
            given.rule, self.wildcards, params, given.input, given.output, given.log[0]
        )
        self._recording = recorded(spec, self.find_hardware)
        self.input_sha256 = self._recording.__enter__()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._recording.__exit__(*failure)

    def find_hardware(self) -> str:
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
