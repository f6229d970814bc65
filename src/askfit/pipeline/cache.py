"""Comparing a job's recipe with the one that its results were made from.

Which results are up to date, and which can be taken from another run.

A result is up to date if its receipt has the job's recipe and the digests of its inputs. File dates
never count, so copying a results folder or checking the code out again reruns nothing.
"""

import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from askfit.files import HEADER_KEY, atomic
from askfit.pipeline.config import leaves
from askfit.pipeline.receipts import Attempt, JobSpec, Receipt, Stamp, content_sha256

_CODE_KEYS = ("code", "design", "script")  # A recipe's keys that end like this identify its code.


def describe_change(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Say how two recipes that are not equal differ."""
    changes = changed_settings(old, new)
    if any(old.get(key) != new.get(key) for key in {*old, *new} if key.endswith(_CODE_KEYS)):
        changes.append("its code changed")
    return "; ".join(changes) or "its recipe changed"


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Describe each setting that differs between two recipes.

    A key that only one of them has is no difference if it is switched off there, as a new key of a
    later release is by a value of zero, false or null.
    """
    before, after = _settings_of(old), _settings_of(new)
    changed = {key for key in before.keys() & after.keys() if before[key] != after[key]}
    changed |= {key for key in before.keys() ^ after.keys() if (before | after)[key]}
    return [
        f"{key} was {before.get(key)!s:.40} and is {after.get(key)!s:.40}"
        for key in sorted(changed)
    ]


def _settings_of(recipe: Mapping[str, Any]) -> dict[str, Any]:
    return dict(leaves({key: part for key, part in recipe.items() if not key.endswith(_CODE_KEYS)}))


def stored_recipe(outputs: Sequence[Path]) -> dict[str, Any] | None:
    """Return the recipe in the header of a job's first output that has a header."""
    # These are slow to import, and only results without a receipt need them.
    import pyarrow.parquet as pq
    from pyarrow import ArrowException
    from safetensors import SafetensorError, safe_open

    for path in outputs:
        try:
            if path.suffix == ".parquet":
                return json.loads(pq.read_schema(path).metadata[HEADER_KEY.encode()])["settings"]
            if path.suffix == ".safetensors":
                with safe_open(path, "np") as file:
                    return json.loads(file.metadata()[HEADER_KEY])["settings"]
        except (ArrowException, SafetensorError, OSError, KeyError, TypeError, ValueError):
            return None
    return None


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
        self, folder: Path, donors: Sequence[Path] = (), ignore_code: bool = False
    ) -> None:
        self.folder, self.donors, self.ignore_code = folder, donors, ignore_code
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
        """Take a result for up to date if only its code has changed, and otherwise judge it."""
        receipt = self._earlier_receipt(job) or self._receipt_from_header(job)
        if receipt is None:
            return self.judge(job)
        if changes := changed_settings(receipt.recipe or {}, job.recipe):
            verdict = self.judge(job)
            return verdict if verdict.receipt else Verdict("; ".join(changes))
        receipt = receipt._replace(recipe=job.recipe)
        return (
            self.judge(job)
            if self._change(job, self._inputs(job), receipt)
            else self._keep(job, receipt)
        )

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

    def _earlier_receipt(self, job: JobSpec) -> Receipt | None:
        """Return the job's receipt, or the one that its outputs got under another rule's name."""
        if own := Receipt.load(job.receipt):
            return own
        renamed = self._receipts_by_outputs.get(tuple(map(str, job.outputs)))
        return renamed if renamed and self._is_intact(job, renamed, self.folder) else None

    @cached_property
    def _receipts_by_outputs(self) -> dict[tuple[str, ...], Receipt]:
        receipts = filter(None, map(Receipt.load, self.folder.glob("receipts/**/*.json")))
        return {tuple(r.outputs): r for r in sorted(receipts, key=lambda r: r.ended)}

    def _receipt_from_header(self, job: JobSpec) -> Receipt | None:
        """Results without a receipt still record their settings, though not their inputs."""
        if not all(map(Path.exists, job.outputs)) or not (recipe := stored_recipe(job.outputs)):
            return None
        unknown = Receipt(job.rule, [], [], time.time(), time.time(), "unknown")
        return (Receipt.load(job.log.with_suffix(".json")) or unknown)._replace(
            recipe=recipe, input_sha256=self._inputs(job), stamps=list(map(Stamp.of, job.outputs))
        )

    def _inputs(self, job: JobSpec) -> list[str | None]:
        for path in job.inputs:
            if path not in self._sha256:  # no job makes it
                self._sha256[path] = content_sha256(path) if path.exists() else None
        return [self._sha256[path] for path in job.inputs]

    def _change(self, job: JobSpec, inputs: list[str | None], receipt: Receipt) -> str | None:
        made_from = receipt.recipe or {}
        if made_from != job.recipe and (
            not self.ignore_code or changed_settings(made_from, job.recipe)
        ):
            return describe_change(made_from, job.recipe)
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
