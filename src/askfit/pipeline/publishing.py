"""Joining the rows of some arms to a study that was published from another run.

Where a study's results came from: the commit, versions, hardware and times.

The published folder: adding a study to it, and remaking what follows from its tables.

Remake a published folder's figures and claims from its tables: `python -m ... FOLDER`.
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
from askfit.api.style import save
from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline.catalogue import (
    FIGURE_SPECS,
    PARTS,
    STUDIES,
    published_figure_specs,
    shares_tables,
    tables_to_join,
)
from askfit.pipeline.config import Config, validate_config
from askfit.pipeline.receipts import Receipt
from askfit.studies.common.claims import Claim, claims_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.srne.arms import LITERAL
from askfit.studies.srne.claims import srne_claims

# Arms stand in one table only if their runs had one task, one network and one kind of evolution.
SHARED_SECTIONS = ["corpus", "test", "model", "pretrain", "evolve"]
MAY_DIFFER = {"control_generations"}  # each row names its generation


def check_comparable(published: Config, own: Config) -> None:
    """Refuse arms whose scores would not mean what the published ones do."""
    ours = _shared_settings(own)
    for key, theirs in _shared_settings(published).items():
        if ours[key] != theirs:
            raise AskfitError(
                f"{key} is {theirs} in the published study, so these arms cannot join its tables. "
                "Use publish_srne. Nothing was written."
            )


def _shared_settings(config: Config) -> dict[str, object]:
    return {"seed": config.seed} | {
        f"srne.{section}.{key}": value
        for section in SHARED_SECTIONS
        for key, value in getattr(config.srne, section).model_dump(exclude=MAY_DIFFER).items()
    }


def concatenated(tables: Sequence[Path]) -> str:
    """Return the rows of these CSV tables as one table, with all their digits."""
    rows = [pd.read_csv(path, dtype=str, na_filter=False) for path in tables]
    return pd.concat(rows).to_csv(index=False)


def joined(published: Path, own: Path) -> str:
    """A CSV table, with `own`'s arms in place of the published rows that name them.

    The other rows keep their digits. A table with no arms is replaced whole.
    """
    old, new = (pd.read_csv(path, dtype=str, na_filter=False) for path in (published, own))
    if "arm" not in new:
        return new.to_csv(index=False)
    if "arm" not in old:  # the first release's tests
        old["arm"] = LITERAL.arm
    # A difference from an arm is stale once that arm has run again.
    stale = old.filter(["arm", "versus"]).isin(set(new["arm"])).any(axis=1)
    return pd.concat([old[~stale], new]).to_csv(index=False)


def receipts_behind(files: Sequence[Path], results: Path) -> list[Receipt]:
    """Of the jobs that made these files, and of every job upstream of them."""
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
    """The contents of a study's record.json. `digests` are those of its outside files."""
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
    """Every start and end in order, and the number of jobs that run after each."""
    times = np.concatenate([started, ended])
    order = times.argsort(kind="stable")
    return times[order], np.repeat([1, -1], len(started))[order].cumsum()


def _commit(workflow: Path) -> dict[str, Any]:
    def git(*arguments: str) -> str:
        command = ["git", "-C", str(workflow), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return "" if done.returncode else done.stdout.strip()

    if not shutil.which("git") or not (commit := git("rev-parse", "HEAD")):
        return {"commit": None, "uncommitted_changes": None}
    changes = git("status", "--porcelain", "--untracked-files=no", "--", ".", ":!results")
    return {"commit": commit, "uncommitted_changes": bool(changes)}


def _versions(workflow: Path) -> dict[str, Any]:
    versions: dict[str, Any] = {"askfit": __version__, "python": platform.python_version()}
    for requirement in metadata.requires("askfit") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):  # an optional one
            versions[name] = metadata.version(name)
    pins = yaml.safe_load((workflow / "envs/pysr.yaml").read_bytes())["dependencies"]
    return versions | {"pysr_environment": pins}


MAX_BYTES = 10_000_000
CLAIMS_BYTES = 50_000  # room kept for claims.csv
# The keys under `test` that name files.
PATH_KEYS = {"quosr": ["file"], "engine": ["rows", "formulas", "nist", "measured", "several"]}


@dataclass(frozen=True)
class Published:
    """Every file's name starts with its study's, except that of claims.csv."""

    folder: Path

    @property
    def studies(self) -> list[str]:
        return [study for study in STUDIES if self._run_file(study, "config.yaml").exists()]

    @property
    def runs(self) -> list[str]:
        """The studies, and then any of their parts that were published after them."""
        return [run for run in [*STUDIES, *PARTS] if self._run_file(run, "config.yaml").exists()]

    def config(self, study: str) -> Config:
        return validate_config(yaml.safe_load(self._run_file(study, "config.yaml").read_bytes()))

    def record(self, study: str) -> dict[str, Any]:
        return json.loads(self._run_file(study, "record.json").read_bytes())

    def drawings(self) -> dict[str, str]:
        """Each figure that is there, and the run that made it. Earlier releases made fewer."""
        return {
            name: run
            for run in self.runs
            for name in published_figure_specs(run)
            if f"plot_{name}" in self.record(run)["rules"] or shares_tables(run)
        }

    def tables(self, study: str) -> dict[str, pd.DataFrame]:
        return {path.stem: pd.read_csv(path) for path in self.folder.glob(f"{study}_*.csv")}

    def add(
        self,
        study: str,
        tables: Sequence[Path],
        figures: Sequence[Path],
        config: Config,
        record: Mapping[str, Any],
    ) -> None:
        """Replaces the files of a study, or of a part of one. If they would not fit, none."""
        files = {self.folder / path.name: path.read_bytes() for path in tables}
        files |= {self.folder / "figures" / path.name: path.read_bytes() for path in figures}
        files[self._run_file(study, "record.json")] = f"{json.dumps(record, indent=1)}\n".encode()
        files[self._run_file(study, "config.yaml")] = _without_folders(config).encode()
        kept = [path for path in self.folder.rglob("*.*") if path not in files]
        size = sum(map(len, files.values())) + sum(path.stat().st_size for path in kept)
        if size + CLAIMS_BYTES > MAX_BYTES:
            raise AskfitError(
                f"{self.folder} would hold {size / 1e6:.1f} MB, and its limit is "
                f"{MAX_BYTES / 1e6:g}. Lower figures.dpi. Nothing was written."
            )
        for path, content in files.items():
            write_file(path, content)
        for name in (name for name, part in PARTS.items() if part.study == study):
            for superseded in self.folder.glob(f"runs/{name}_*"):
                superseded.unlink()
        self.write_claims()

    def check_joinable(self, part: str, config: Config) -> None:
        """Refuse a part whose study is not published, or was with other settings."""
        if (study := PARTS[part].study) not in self.studies:
            raise AskfitError(
                f"{self.folder} has no study for {part} to join. Use publish_{study}."
            )
        check_comparable(self.config(study), config)

    def join(
        self, part: str, tables: Sequence[Path], config: Config, record: Mapping[str, Any]
    ) -> None:
        """Put a part's arms in its study's tables, and draw its figures from those."""
        self.check_joinable(part, config)
        texts = {path.stem: joined(self.folder / path.name, path) for path in tables}
        self._add_with_figures(part, texts, config, record)

    def publish(
        self, study: str, tables: Sequence[Path], config: Config, record: Mapping[str, Any]
    ) -> None:
        """Replace a study or a part. Its extras' rows join its tables, and so its figures."""
        texts = {name: concatenated(paths) for name, paths in tables_to_join(tables).items()}
        self._add_with_figures(study, texts, config, record)

    def _add_with_figures(
        self, run: str, tables: Mapping[str, str], config: Config, record: Mapping[str, Any]
    ) -> None:
        with TemporaryDirectory() as folder:
            draft = Published(Path(folder))
            for name, text in tables.items():
                write_file(draft.folder / f"{name}.csv", text)
            for name in published_figure_specs(run):
                draft._draw(name, config)
            files = [sorted(draft.folder.glob(pattern)) for pattern in ("*.csv", "figures/*")]
            self.add(run, files[0], files[1], config, record)

    def claims(self) -> pd.DataFrame:
        """Of the papers whose study is published, each at the scale of its own run."""
        claims: list[Claim] = []
        if "quosr" in self.studies:
            config = self.config("quosr")
            claims += quosr_claims(self.tables("quosr"), config.quosr, config.preset)
        if "srne" in self.studies:
            config = self.config("srne_pareto" if "srne_pareto" in self.runs else "srne")
            claims += srne_claims(self.tables("srne"), config.srne, config.preset)
        return claims_table(claims)

    def write_claims(self) -> None:
        if len(claims := self.claims()):
            write_file(self.folder / "claims.csv", claims.to_csv(index=False, float_format="%.6g"))

    def redraw(self, run: str, name: str) -> None:
        self._draw(name, self.config(run))

    def _draw(self, name: str, config: Config) -> None:
        draw = FIGURE_SPECS[name]
        paths = [self.folder / f"{table}.csv" for table in draw.tables]
        if missing := [path for path in paths if not path.exists()]:
            raise AskfitError(f"{name} needs {missing[0]}, which is missing.")
        figure = draw([pd.read_csv(path) for path in paths], draw.options(config, extras=True))
        save(figure, [self.folder / f"figures/{name}.png"], config.figures.dpi)

    def _run_file(self, study: str, name: str) -> Path:
        return self.folder / "runs" / f"{study}_{name}"


def _without_folders(config: Config) -> str:
    """Outside files keep only their names, since their paths belong to one machine."""
    values = config.model_dump(mode="json")
    for section, keys in PATH_KEYS.items():
        test = values[section]["test"]
        test |= {key: Path(test[key]).name for key in keys if test[key]}
    for files in values["predictions"].values():
        files |= {test_set: Path(name).name for test_set, name in files.items()}
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100)


MAX_WORKERS = min(os.cpu_count() or 1, 8)


def main(folder: Path) -> None:
    """Redraw every published study's figures and claims."""
    published = Published(folder)
    if not published.studies:
        raise AskfitError(f"{folder} holds no published study.")
    with ProcessPoolExecutor(MAX_WORKERS) as pool:
        jobs = [pool.submit(published.write_claims)]
        for name, run in published.drawings().items():
            jobs.append(pool.submit(published.redraw, run, name))
        for job in jobs:
            job.result()
    print(f"Redrew {len(jobs) - 1} figures in {folder}/figures")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except AskfitError as error:
        sys.exit(str(error))
