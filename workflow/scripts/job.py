"""The base of every script: it gives the script its files, its recipe and its seed.

Each script does its work inside `with Job(snakemake) as job:`, where `snakemake` is the object that
Snakemake defines for it. `askfit.pipeline.receipts` explains the recipe and the records of a job.
"""

import json
import logging
from pathlib import Path
from typing import Any, Self

from askfit.pipeline.receipts import JobSpec, processor, record_job

log = logging.getLogger("askfit")


class Job:
    """This context manager keeps a job's log, and records its receipt or its error message.

    `recipe` holds the settings that the rule passes, and `wildcards` the job's wildcards. A script
    must not read Snakemake's global config, because a change there would not rerun it.
    """

    def __init__(self, snakemake: Any) -> None:
        self.snakemake, self.wildcards = snakemake, snakemake.wildcards
        self.recipe: dict[str, Any] = json.loads(snakemake.params.recipe)

    def __enter__(self) -> Self:
        spec = JobSpec.of(self.snakemake.rule, self.snakemake)
        self._recording = record_job(spec, self.find_hardware)
        self.input_sha256 = self._recording.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._recording.__exit__(*exception)

    def find_hardware(self) -> str:
        """Return the name of the hardware that the job computes on, for its receipt."""
        return processor()

    @property
    def seed(self) -> int:
        """Return the job's random seed, which its rule derives from the config's."""
        return self.recipe["seed"]

    @property
    def labels(self) -> dict[str, Any]:
        """Return the wildcards as columns for a table. Here `seed` is the replicate's number."""
        return dict(self.wildcards.items()) | {"seed": int(self.wildcards.seed)}

    def inputs(self, name: str | None = None) -> list[Path]:
        """Return the input files that the rule lists under this name, or all of them."""
        return _paths(self.snakemake.input, name)

    def outputs(self, name: str | None = None) -> list[Path]:
        """Return the output files that the rule lists under this name, or all of them."""
        return _paths(self.snakemake.output, name)

    def input(self, name: str | None = None) -> Path:
        """Return the one input file with this name, or the job's only one."""
        (path,) = self.inputs(name)
        return path

    def output(self, name: str | None = None) -> Path:
        """Return the one output file with this name, or the job's only one."""
        (path,) = self.outputs(name)
        return path


def _paths(files: Any, name: str | None) -> list[Path]:
    chosen = files[name] if name else files
    return [Path(chosen)] if isinstance(chosen, str) else [Path(file) for file in chosen]
