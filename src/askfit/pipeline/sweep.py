"""Plan and run a sweep, which is one named run for each value of a setting.

The runs go one after another, each as a Snakemake run of its own with the sweep's command line. So
each reuses the jobs that it shares with the earlier ones, and a profile applies to all of them.
Several keys are swept one at a time, with the others left as the config has them.
"""

import hashlib
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline.config import Config, leaves, validate_config
from askfit.pipeline.folders import results_folder

# A key that starts with one of these can change the scores of these studies.
STUDIES_OF_SECTION = {
    "quosr": ["quosr"],
    "srne": ["srne"],
    "baselines": ["srne"],
    "seed": ["quosr", "srne"],
}
# Only the supplementary studies read the keys within these, and a sweep does not run those.
EXTRA_KEYS = {
    "quosr": ["extra_designs", "controls", "budgets", "improved", "features"],
    "srne": ["repaired", "literal", "full_size"],
    "srne.pareto": ["gradient_trials", "variant_trials", "variants"],
}
MAX_NAME_LENGTH = 60  # This is the limit on the config's `run`.


class SweepRun(NamedTuple):
    """This is one run of a sweep, whose `config` has `value` under the dotted `key`."""

    key: str
    value: Any
    config: Config

    @property
    def folder(self) -> Path:
        """Return the folder of this run's results."""
        return results_folder(self.config.preset, self.config.run)

    @property
    def studies(self) -> list[str]:
        """Return the studies that this run makes."""
        return STUDIES_OF_SECTION[self.key.partition(".")[0]]


def plan_sweep(config: Config) -> list[SweepRun]:
    """Return the runs that the config's `sweep` asks for, or refuse a faulty key or value."""
    runs = {}
    for key, values in config.sweep.items():
        if key.partition(".")[0] not in STUDIES_OF_SECTION:
            raise AskfitError(f"sweep: {key} should start with {', '.join(STUDIES_OF_SECTION)}.")
        if _is_extra(config, key):
            raise AskfitError(
                f"sweep: {key} changes none of the papers' own arms, which are all that a sweep "
                "runs. Make a named run of the extras for each value instead."
            )
        for value in values:
            try:
                changed = validate_config(_with_value(config, key, value))
            except AskfitError as error:
                raise AskfitError(f"sweep: {key} cannot be {value!r}. {error}") from None
            # The checked value has its proper type, whereas `--config` passes numbers as text.
            checked = dict(leaves(changed)).get(key, value)
            name = _run_name(config.run, key, checked)
            runs[name] = SweepRun(key, checked, changed.model_copy(update={"run": name}))
    return list(runs.values())


def _is_extra(config: Config, key: str) -> bool:
    """Return whether only the supplementary studies read this key."""
    unused = config.quosr.variants.keys() - {*config.quosr.designs, *config.quosr.ablations}
    sections = EXTRA_KEYS | {"quosr.variants": list(unused)}
    starts = [f"{section}.{name}." for section, names in sections.items() for name in names]
    return f"{key}.".startswith(tuple(starts))


def _with_value(config: Config, key: str, value: Any) -> dict[str, Any]:
    """Return the config as plain values, with one of them changed and without the sweep."""
    values: dict[str, Any] = config.model_dump(mode="json") | {"sweep": {}}
    *parents, last = key.split(".")

    def section(above: dict[str, Any], name: str) -> dict[str, Any]:
        if not isinstance(below := above.setdefault(name, {}), dict):
            raise AskfitError(f"{name} is a value, and has no keys.")
        return below

    reduce(section, parents, values)[last] = value
    return values


def _run_name(run: str | None, key: str, value: Any) -> str:
    """Return a name such as `srne.trials-5`. If it must be simplified, a hash keeps it distinct."""
    name = "-".join(filter(None, [run, key, str(value)]))
    simple = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)
    if simple == name and len(name) <= MAX_NAME_LENGTH:
        return name
    return f"{simple[: MAX_NAME_LENGTH - 9]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def run_sweep(
    runs: Sequence[SweepRun], arguments: Sequence[str], target: str, origin: Path
) -> None:
    """Make each run's summaries.

    `arguments` are those that Snakemake was given in the folder `origin`, and name the `target`.
    """
    options = list(arguments)
    options.remove(target)
    for number, run in enumerate(runs, start=1):
        print(f"Run {number} of {len(runs)}: {run.key} is {run.value}", flush=True)
        path = run.folder / "sweep_config.yaml"
        write_file(path, yaml.safe_dump(run.config.model_dump(mode="json"), sort_keys=False))
        summaries = [f"{run.folder}/tables/{study}_summary.csv" for study in run.studies]
        # Snakemake keeps only the last --configfile and --config. This file has all the layers.
        config = ["--configfile", str(path.absolute()), "--config", f"preset={run.config.preset}"]
        command = [sys.executable, "-m", "snakemake", *summaries, *options, *config]
        if subprocess.run(command, cwd=origin, check=False).returncode:
            raise AskfitError(f"The run {run.config.run} failed. The sweep resumes from it.")
