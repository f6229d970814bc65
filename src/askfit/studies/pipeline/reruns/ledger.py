"""Which results are up to date, and which can be taken from another run.

A result is up to date if its receipt has the job's recipe and the digests of its inputs. File dates
never count, so copying a results folder or checking the code out again reruns nothing.
"""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from askfit.files import atomic
from askfit.studies.pipeline.config import leaves
from askfit.studies.pipeline.jobs.attempt import Attempt
from askfit.studies.pipeline.reruns.receipt import JobSpec, Receipt, Stamp, content_sha256

NO_RECEIPT = "it has no receipt"
UNFINISHED = "its last attempt did not finish"
INPUTS_CHANGED = "its inputs changed"


class Verdict(NamedTuple):
    """Whether a job's results stand, or can be taken from another run."""

    change: str | None = None  # why the job must run again
    receipt: Receipt | None = None  # that vouches for its outputs, if it need not
    donor: Path | None = None  # the folder of another run, from which to take them
    replaces: str | None = None  # how this run's own differ from the donor's, if it has any


class Ledger:
    """Ask about each job after those that make its inputs. Only `settle` writes anything."""

    def __init__(
        self, folder: Path, donors: Sequence[Path] = (), ignore_recipes: bool = False
    ) -> None:
        self.folder, self.donors, self.ignore_recipes = folder, donors, ignore_recipes
        self._sha256: dict[Path, str | None] = {}  # None for a file that is yet to be made

    def judge(self, job: JobSpec) -> Verdict:
        inputs, own = self._inputs(job), Receipt.load(job.receipt)
        change = self._change(job, inputs, own) if own else NO_RECEIPT
        if own and not change:
            return self._keep(job, own)
        for donor in self.donors if job.receipt.is_relative_to(self.folder) else ():
            theirs = Receipt.load(self._moved(job.receipt, donor))
            same = theirs and theirs.recipe == job.recipe and not self._change(job, inputs, theirs)
            if theirs and same and self._is_intact(job, theirs, donor):
                return self._accept(job, theirs, donor)._replace(replaces=change if own else None)
        self._sha256 |= dict.fromkeys(job.outputs)
        if own or any(path.exists() for path in job.outputs):
            return Verdict(UNFINISHED if not own and Attempt.load(job) else change)
        return Verdict()  # never made: it runs if something needs it

    def vouch(self, job: JobSpec) -> Verdict:
        """Take the outputs that exist for up to date, whatever they were made from."""
        if not all(path.exists() for path in job.outputs):
            return self.judge(job)
        earlier = Receipt.load(job.receipt) or Receipt.load(job.log.with_suffix(".json"))
        earlier = earlier or Receipt(job.rule, [], [], time.time(), time.time(), "unknown")
        stamps = list(map(Stamp.of, job.outputs))
        receipt = earlier._replace(recipe=job.recipe, input_sha256=self._inputs(job), stamps=stamps)
        return self._accept(job, receipt)

    def settle(self, job: JobSpec, verdict: Verdict) -> None:
        """Bring in what a donor has, and note the files' dates, which spares reading them again."""
        if not (receipt := verdict.receipt):
            return
        if verdict.donor:
            job.receipt.unlink(missing_ok=True)
            for path in job.outputs:
                _share(self._moved(path, verdict.donor), path)
            receipt = restamped(job, receipt)
        inputs, outputs = (list(map(str, paths)) for paths in (job.inputs, job.outputs))
        receipt = receipt._replace(inputs=inputs, outputs=outputs)
        if receipt != Receipt.load(job.receipt):
            receipt.save(job.receipt)

    def _inputs(self, job: JobSpec) -> list[str | None]:
        for path in job.inputs:
            if path not in self._sha256:  # no job makes it
                self._sha256[path] = content_sha256(path) if path.exists() else None
        return [self._sha256[path] for path in job.inputs]

    def _change(self, job: JobSpec, inputs: list[str | None], receipt: Receipt) -> str | None:
        if receipt.recipe != job.recipe and not self.ignore_recipes:
            return _differences(receipt.recipe or {}, job.recipe)
        if len(receipt.stamps) != len(job.outputs):
            return "its outputs changed"
        return INPUTS_CHANGED if None in inputs or inputs != receipt.input_sha256 else None

    def _keep(self, job: JobSpec, receipt: Receipt) -> Verdict:
        """A deleted output keeps its digest. An edited one passes its new digest on."""
        stamps = []
        for path, made in zip(job.outputs, receipt.stamps, strict=True):
            now = made.renewed(path) if path.exists() else made
            self._sha256[path] = now.sha256
            stamps.append(now if now.sha256 == made.sha256 else made)
        return Verdict(receipt=receipt._replace(stamps=stamps))

    def _accept(self, job: JobSpec, receipt: Receipt, donor: Path | None = None) -> Verdict:
        self._sha256 |= zip(job.outputs, (stamp.sha256 for stamp in receipt.stamps), strict=True)
        return Verdict(None, receipt, donor)

    def _is_intact(self, job: JobSpec, receipt: Receipt, donor: Path) -> bool:
        paths = [self._moved(path, donor) for path in job.outputs]
        return all(
            path.exists() and stamp.renewed(path).sha256 == stamp.sha256
            for path, stamp in zip(paths, receipt.stamps, strict=True)
        )

    def _moved(self, path: Path, folder: Path) -> Path:
        return folder / path.relative_to(self.folder)


def restamped(job: JobSpec, receipt: Receipt) -> Receipt:
    """With the outputs' present dates, when their contents are known to be the receipt's."""
    pairs = zip(job.outputs, receipt.stamps, strict=True)
    return receipt._replace(stamps=[Stamp.of(path, stamp.sha256) for path, stamp in pairs])


def _share(source: Path, target: Path) -> None:
    """A hard link takes no space. Jobs replace files and never edit them, so it is safe."""
    with atomic(target) as partial:
        partial.unlink(missing_ok=True)
        try:
            os.link(source, partial)
        except OSError:  # another disk, or one without links
            shutil.copyfile(source, partial)


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    before, after = dict(leaves(old)), dict(leaves(new))
    changes = [
        "its code changed"
        if key.endswith(("code", "design"))
        else f"{key} was {before.get(key)!s:.40} and is {after.get(key)!s:.40}"
        for key in sorted({*before, *after})
        if before.get(key) != after.get(key)
    ]
    return "; ".join(dict.fromkeys(changes)) or "its recipe changed"
