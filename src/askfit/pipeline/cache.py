"""Decide which results are up to date, and which can be reused from another run.

This is a content-addressed build cache. A job's results are up to date if its receipt (see
`receipts`) holds the job's present recipe and the SHA-256 of its present inputs. File dates never
count, so copying a results folder or checking the code out again reruns nothing.

If the results are missing or out of date, another run of the same preset may hold matching ones.
That run's folder is then the job's *cache source*, and its files are linked instead of made again.
"""

import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from askfit.files import HEADER_KEY, atomic
from askfit.pipeline.config import leaves
from askfit.pipeline.receipts import Attempt, JobSpec, Receipt, Stamp, content_sha256

# These reasons for a rerun have names because the messages about a run treat them specially.
NO_RECEIPT = "it has no receipt"
UNFINISHED = "its last attempt did not finish"
INPUTS_CHANGED = "its inputs changed"

# A recipe's keys with these endings identify the job's code. All its other keys are settings.
_CODE_SUFFIXES = ("code", "design", "script")


class CacheLookup(NamedTuple):
    """A lookup says whether a job has usable results. All fields are None if it has never run."""

    change: str | None = None  # why its results are out of date, if they are
    receipt: Receipt | None = None  # the receipt of its usable results, if there are any
    source: Path | None = None  # the other run's folder, if the usable results are there
    replaces: str | None = None  # why its own are out of date, if the source's replace them


class CacheIndex:
    """The index looks up the jobs of the run in `folder`, and remembers their outputs' digests.

    Look each job up after the jobs that make its inputs. `sources` are the folders of other runs,
    in order of preference. With `ignore_code`, a change of code alone outdates nothing. Only
    `commit` writes anything, so the other methods are safe in a dry run.
    """

    def __init__(
        self, folder: Path, sources: Sequence[Path] = (), ignore_code: bool = False
    ) -> None:
        self.folder, self.sources, self.ignore_code = folder, sources, ignore_code
        self._sha256: dict[Path, str | None] = {}  # None for a file that is yet to be made

    def look_up(self, job: JobSpec) -> CacheLookup:
        """Find up-to-date results for the job, in this run or else in a cache source."""
        receipt = Receipt.load(job.receipt_file)
        change = self._find_change(job, receipt) if receipt else NO_RECEIPT
        if receipt and not change:
            return self._keep(job, receipt)
        for source in self.sources:
            if reusable := self._reusable_receipt(job, source):
                for path, stamp in zip(job.outputs, reusable.stamps, strict=True):
                    self._sha256[path] = stamp.sha256
                replaces = change if receipt else None
                return CacheLookup(receipt=reusable, source=source, replaces=replaces)
        self._sha256 |= dict.fromkeys(job.outputs)
        if receipt or any(path.exists() for path in job.outputs):
            return CacheLookup(UNFINISHED if not receipt and Attempt.load(job) else change)
        return CacheLookup()  # Snakemake runs the job if something needs its outputs.

    def mark_as_current(self, job: JobSpec) -> CacheLookup:
        """Look the job up as `snakemake --touch` does, which accepts a change of code.

        Results whose settings or inputs have changed stay out of date. Results with no readable
        receipt are accepted if the settings in their own header are the job's.
        """
        receipt = Receipt.load(job.receipt_file) or self._receipt_from_header(job)
        if receipt is None:
            return self.look_up(job)
        if changes := changed_settings(receipt.recipe, job.recipe):
            lookup = self.look_up(job)
            return lookup if lookup.receipt else CacheLookup("; ".join(changes))
        receipt = receipt._replace(recipe=job.recipe)
        return self.look_up(job) if self._find_change(job, receipt) else self._keep(job, receipt)

    def commit(self, job: JobSpec, lookup: CacheLookup) -> None:
        """Link the outputs from the cache source, if there is one, and update the receipt.

        The receipt gets the files' present dates, so that the next run need not read them.
        """
        if not (receipt := lookup.receipt):
            return
        if lookup.source:
            job.receipt_file.unlink(missing_ok=True)
            for path in job.outputs:
                _link_or_copy(self._path_in(lookup.source, path), path)
            receipt = with_current_dates(job, receipt)
        inputs, outputs = list(map(str, job.inputs)), list(map(str, job.outputs))
        receipt = receipt._replace(inputs=inputs, outputs=outputs)
        if receipt != Receipt.load(job.receipt_file):
            receipt.save(job.receipt_file)

    def _input_sha256(self, job: JobSpec) -> list[str | None]:
        """Return the digest of each input, or None for one that is yet to be made."""
        for path in job.inputs:
            if path not in self._sha256:  # No job makes this file.
                self._sha256[path] = content_sha256(path) if path.exists() else None
        return [self._sha256[path] for path in job.inputs]

    def _find_change(self, job: JobSpec, receipt: Receipt) -> str | None:
        """Return why the receipt does not match the job, or None if it does."""
        if receipt.recipe != job.recipe and (
            not self.ignore_code or changed_settings(receipt.recipe, job.recipe)
        ):
            return describe_change(receipt.recipe, job.recipe)
        if len(receipt.stamps) != len(job.outputs):
            return "its outputs changed"
        inputs = self._input_sha256(job)
        return INPUTS_CHANGED if None in inputs or inputs != receipt.input_sha256 else None

    def _keep(self, job: JobSpec, receipt: Receipt) -> CacheLookup:
        """Accept the job's own results, and remember their digests for the jobs that read them.

        A deleted output keeps its recorded digest, so deleting it outdates nothing. An edited one
        passes its new digest on, while the receipt still says what the job made.
        """
        stamps = []
        for path, recorded in zip(job.outputs, receipt.stamps, strict=True):
            present = recorded.refreshed(path) if path.exists() else recorded
            self._sha256[path] = present.sha256
            stamps.append(present if present.sha256 == recorded.sha256 else recorded)
        return CacheLookup(receipt=receipt._replace(stamps=stamps))

    def _reusable_receipt(self, job: JobSpec, source: Path) -> Receipt | None:
        """Return the source's receipt for the job, if it matches and its files are unchanged."""
        if not job.receipt_file.is_relative_to(self.folder):
            return None
        receipt = Receipt.load(self._path_in(source, job.receipt_file))
        if not receipt or receipt.recipe != job.recipe or self._find_change(job, receipt):
            return None
        for output, stamp in zip(job.outputs, receipt.stamps, strict=True):
            path = self._path_in(source, output)
            if not path.exists() or stamp.refreshed(path).sha256 != stamp.sha256:
                return None
        return receipt

    def _receipt_from_header(self, job: JobSpec) -> Receipt | None:
        """Reconstruct a receipt from the recipe that the outputs store, if they store one.

        A header does not record the job's inputs, so the present ones are assumed.
        """
        if not all(map(Path.exists, job.outputs)) or not (recipe := stored_recipe(job.outputs)):
            return None
        now = time.time()
        receipt = Receipt(job.rule, [], [], started=now, ended=now, hardware="unknown")
        stamps = [Stamp.of(path) for path in job.outputs]
        return receipt._replace(recipe=recipe, input_sha256=self._input_sha256(job), stamps=stamps)

    def _path_in(self, source: Path, path: Path) -> Path:
        """Return the path that a file of this run has in another run's folder."""
        return source / path.relative_to(self.folder)


def describe_change(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Say how two recipes that are not equal differ."""
    changes = changed_settings(old, new)
    if any(old.get(key) != new.get(key) for key in {*old, *new} if key.endswith(_CODE_SUFFIXES)):
        changes.append("its code changed")
    return "; ".join(changes) or "its recipe changed"


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Describe each setting that differs between two recipes.

    A key that only one recipe has is no difference if its value is zero, false or null. Adding a
    setting that is switched off therefore counts as a change of code, which `--touch` accepts.
    """
    before, after = _settings_of(old), _settings_of(new)
    changed = {key for key in before.keys() & after.keys() if before[key] != after[key]}
    changed |= {key for key in before.keys() ^ after.keys() if (before | after)[key]}
    return [
        f"{key} was {before.get(key)!s:.40} and is {after.get(key)!s:.40}"
        for key in sorted(changed)
    ]


def _settings_of(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return the recipe's settings, flattened to dotted keys."""
    settings = {key: value for key, value in recipe.items() if not key.endswith(_CODE_SUFFIXES)}
    return dict(leaves(settings))


def stored_recipe(outputs: Sequence[Path]) -> dict[str, Any] | None:
    """Return the recipe in the header of the first Parquet or safetensors file, if it has one."""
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


def with_current_dates(job: JobSpec, receipt: Receipt) -> Receipt:
    """Return the receipt with the outputs' present dates. Their contents must be unchanged."""
    pairs = zip(job.outputs, receipt.stamps, strict=True)
    return receipt._replace(stamps=[Stamp.of(path, stamp.sha256) for path, stamp in pairs])


def _link_or_copy(source: Path, target: Path) -> None:
    """Make a hard link, which takes no space, and is safe since jobs never edit files in place."""
    with atomic(target) as partial:
        partial.unlink(missing_ok=True)
        try:
            os.link(source, partial)
        except OSError:  # The source is on another disk, or the disk has no hard links.
            shutil.copyfile(source, partial)
