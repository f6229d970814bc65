"""This module records where a study's results came from: the commit, versions, hardware and times.

It reads the receipts of the jobs behind the study's tables. The record is published beside them.
"""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from askfit import __version__
from askfit.errors import AskfitError
from askfit.pipeline.receipts import Receipt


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
