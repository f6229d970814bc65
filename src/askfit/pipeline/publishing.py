"""This module manages the folder of published results.

A study is published whole, from one run. The folder holds its tables, and in `runs/` its config and
its record. The figures and claims.csv follow from those, and `python -m askfit.pipeline.publishing
FOLDER` makes them again.

A record says where the results came from: the commit, versions, hardware and times. It is made from
the receipts of the jobs behind the study's tables.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml

from askfit import __version__
from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline.catalogue import (
    FIGURE_SPECS,
    STUDIES,
    STUDY_OF_FIGURE,
    figure_options,
    write_figure,
)
from askfit.pipeline.config import Config, validate_config
from askfit.pipeline.receipts import Receipt
from askfit.pipeline.verdicts import judge, read_by_name

MAX_BYTES = 10_000_000
MAX_WORKERS = min(os.cpu_count() or 1, 8)
PAPERS = ("quosr", "srne")
# These keys of each section's `test` name files.
PATH_KEYS = {
    "quosr": ["file"],
    "srne": ["file"],
    "engine": ["rows", "formulas", "nist", "measured", "several"],
    "srbench": ["tabular"],
}


@dataclass(frozen=True)
class Published:
    """This is a folder of published results, such as results/published."""

    folder: Path

    @property
    def studies(self) -> list[str]:
        """Return the names of the studies that the folder holds."""
        return [study for study in STUDIES if self._run_file(study, "config.yaml").exists()]

    @property
    def figures(self) -> list[str]:
        """Return the names of those studies' figures."""
        return [name for study in self.studies for name in STUDIES[study].figures]

    def config(self, study: str) -> Config:
        """Return the config with which a study was run."""
        return validate_config(yaml.safe_load(self._run_file(study, "config.yaml").read_bytes()))

    def record(self, study: str) -> dict[str, Any]:
        """Return the commit, versions, hardware and times of a study's run."""
        return json.loads(self._run_file(study, "record.json").read_bytes())

    def table(self, *names: str) -> pd.DataFrame:
        """Return the rows of the tables with these names."""
        return pd.concat([pd.read_csv(self._path(name)) for name in names], ignore_index=True)

    def claims(self) -> pd.DataFrame:
        """Judge the claims of each paper that is published, with its extras if those are too."""
        paths = [self._path(name) for study in self.studies for name in STUDIES[study].tables]
        configs = {paper: self.config(paper) for paper in PAPERS if paper in self.studies}
        runs = [(getattr(config, paper), config.preset) for paper, config in configs.items()]
        return judge(read_by_name(paths), runs)

    def write_claims(self) -> None:
        """Write claims.csv, unless no paper is published."""
        if len(claims := self.claims()):
            write_file(self.folder / "claims.csv", claims.to_csv(index=False, float_format="%.6g"))

    def redraw(self, name: str) -> None:
        """Draw one figure from the published tables."""
        spec, config = FIGURE_SPECS[name], self.config(STUDY_OF_FIGURE[name])
        for table in spec.table_names:
            self._path(table)
        paths = [self.folder / f"figures/{name}.{suffix}" for suffix in ["png", *spec.text_formats]]
        write_figure(name, self.folder, figure_options(name, config), paths, config.figures.dpi)

    def publish(
        self, study: str, tables: Sequence[Path], config: Config, record: Mapping[str, Any]
    ) -> None:
        """Replace a study's files, and all that follows from them. A failure replaces none."""
        with TemporaryDirectory() as folder:
            draft = Published(Path(folder))
            if self.folder.exists():
                shutil.copytree(self.folder, draft.folder, dirs_exist_ok=True)
            for path in tables:
                shutil.copyfile(path, draft.folder / path.name)
            write_file(draft._run_file(study, "record.json"), json.dumps(record, indent=1) + "\n")
            write_file(draft._run_file(study, "config.yaml"), _without_folders(config))
            for name in draft.figures:
                if set(FIGURE_SPECS[name].table_names) & set(STUDIES[study].tables):
                    draft.redraw(name)
            draft.write_claims()
            files = [path for path in draft.folder.rglob("*") if path.is_file()]
            if (size := sum(path.stat().st_size for path in files)) > MAX_BYTES:
                raise AskfitError(
                    f"{self.folder} would hold {size / 1e6:.1f} MB, and its limit is "
                    f"{MAX_BYTES / 1e6:g}. Lower figures.dpi. Nothing was written."
                )
            for path in files:
                write_file(self.folder / path.relative_to(draft.folder), path.read_bytes())

    def _path(self, table: str) -> Path:
        """Return the file of a table, or raise an error that says how to publish it."""
        if not (path := self.folder / f"{table}.csv").exists():
            (study,) = (name for name in STUDIES if table in STUDIES[name].tables)
            raise AskfitError(f"{path.name} is not published. Run the target publish_{study}.")
        return path

    def _run_file(self, study: str, name: str) -> Path:
        return self.folder / "runs" / f"{study}_{name}"


def _without_folders(config: Config) -> str:
    """Return the config as YAML. Files keep only their names, since a path suits one machine."""
    values = config.model_dump(mode="json")
    for section, keys in PATH_KEYS.items():
        test = values[section]["test"]
        test |= {key: Path(test[key]).name for key in keys if test[key]}
    for files in values["predictions"].values():
        files |= {test_set: Path(name).name for test_set, name in files.items()}
    del values["methods"], values["sweep"]  # No published table depends on them.
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100)


def receipts_behind(files: Sequence[Path], results: Path) -> list[Receipt]:
    """Return the receipts of the jobs that made these files, and of every job upstream of them."""
    receipts = filter(None, map(Receipt.load, results.glob("receipts/**/*.json")))
    by_time = sorted(receipts, key=lambda receipt: receipt.ended)
    makers = {output: receipt for receipt in by_time for output in receipt.outputs}
    found: dict[str, Receipt] = {}
    waiting = list(map(str, files))
    while waiting:
        receipt = makers.get(file := waiting.pop())
        if receipt is None and Path(file).is_relative_to(results):
            raise AskfitError(
                f"{results} has no receipt for {file}, so its time and hardware are unknown. "
                "Make it again, by naming it after --forcerun."
            )
        if receipt and receipt.outputs[0] not in found:
            found[receipt.outputs[0]] = receipt
            waiting += receipt.inputs
    return list(found.values())


def make_record(
    receipts: Iterable[Receipt], workflow: Path, digests: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a study's record. `digests` are the checksums of the test files that it read."""
    jobs = pd.DataFrame(list(receipts))
    jobs["seconds"] = jobs["ended"] - jobs["started"]
    by_rule = jobs.groupby("rule").agg(jobs=("seconds", "size"), seconds=("seconds", "sum"))
    times, running = _running(jobs["started"], jobs["ended"])
    return {
        **_commit(workflow),
        "versions": _versions(workflow),
        "hardware": sorted(set(jobs["hardware"])),
        "started": datetime.fromtimestamp(times.min(), UTC).isoformat(timespec="minutes"),
        "ended": datetime.fromtimestamp(times.max(), UTC).isoformat(timespec="minutes"),
        "wall_minutes": round(np.diff(times)[running[:-1] > 0].sum() / 60, 1),
        "job_minutes": round(jobs["seconds"].sum() / 60, 1),
        "most_jobs_at_once": int(running.max()),
        "rules": by_rule.round()
        .astype(int)
        .sort_values("seconds", ascending=False)
        .to_dict("index"),
        "outside_sha256": digests,
    }


def _running(started: pd.Series, ended: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return every start and end in order, and the number of jobs that run after each."""
    times = np.concatenate([started, ended])
    order = times.argsort(kind="stable")
    return times[order], np.repeat([1, -1], len(started))[order].cumsum()


def _commit(workflow: Path) -> dict[str, Any]:
    """Return the workflow's commit, and whether any tracked file but a result differs from it."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(workflow), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return "" if done.returncode else done.stdout.strip()

    if not shutil.which("git") or not (commit := git("rev-parse", "HEAD")):
        return {"commit": None, "uncommitted_changes": None}
    changes = git("status", "--porcelain", "--untracked-files=no", "--", ".", ":!results")
    return {"commit": commit, "uncommitted_changes": bool(changes)}


def _versions(workflow: Path) -> dict[str, Any]:
    """Return the versions of Python, of askfit and its dependencies, and of PySR."""
    versions: dict[str, Any] = {"askfit": __version__, "python": platform.python_version()}
    for requirement in metadata.requires("askfit") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):  # It is an optional one.
            versions[name] = metadata.version(name)
    pins = yaml.safe_load((workflow / "envs/pysr.yaml").read_bytes())["dependencies"]
    return versions | {"pysr_environment": pins}


def main(folder: Path) -> None:
    """Redraw every published study's figures, and judge the claims again."""
    published = Published(folder)
    if not published.studies:
        raise AskfitError(f"{folder} holds no published study.")
    published.write_claims()
    with ProcessPoolExecutor(MAX_WORKERS) as pool:
        drawn = list(pool.map(published.redraw, published.figures))
    print(f"Redrew {len(drawn)} figures in {folder}/figures")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except AskfitError as error:
        sys.exit(str(error))
