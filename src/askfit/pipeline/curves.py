"""Write the curves of training and evolution while a job runs.

A job's finished curve is one of its outputs, such as `tables/curves/symbolicgpt/origin.csv`. Until
then Snakemake would delete such a file whenever the job stops. So the rows are also written as they
come to a folder that no rule declares, `curves/symbolicgpt/origin/`, as CSV and as TensorBoard
events.
"""

import logging
import math
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter

log = logging.getLogger(__name__)

LIVE_TABLE = "curve.csv"
SECONDS_BETWEEN_WRITES = 2


def live_folder(curve: Path) -> Path:
    """Return the folder to which a job writes, as it goes, the curve that ends up in `curve`."""
    tables = next(parent for parent in curve.parents if parent.name == "tables")
    parts = curve.with_suffix("").relative_to(tables).parts
    return tables.with_name("curves").joinpath(*parts[parts[0] == "curves" :])


class CurveWriter:
    """This listens to `progress.report_curve`, and appends each new row to the files in a folder.

    Its first call replaces the folder. A job that resumes reports its earlier rows again, so each
    row is there once, however often the job was interrupted.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.written, self.next_write = folder, 0, 0.0
        self.columns: Sequence[str] = ()
        self.rows: Sequence[Sequence[float]] = ()
        self.events: RecordWriter | None = None

    def __call__(self, columns: Sequence[str], rows: Sequence[Sequence[float]]) -> None:
        """Take the whole curve so far. Its first column counts the steps or generations."""
        if rows is not self.rows:  # A job that pretrains and then evolves keeps the second curve.
            self.close()
            self.columns, self.rows, self.written, self.next_write = columns, rows, 0, 0
        if time.monotonic() >= self.next_write:
            self.next_write = time.monotonic() + SECONDS_BETWEEN_WRITES
            self._write_new_rows()

    def close(self) -> None:
        """Write the remaining rows, and close the files."""
        self._write_new_rows()
        if self.events:
            self.events.close()
        self.events = None

    def _write_new_rows(self) -> None:
        if not (new := self.rows[self.written :]):
            return
        self.written = len(self.rows)
        try:
            events = self.events or self._start()
            with (self.folder / LIVE_TABLE).open("a", encoding="utf-8") as table:
                table.writelines(",".join(f"{value:.8g}" for value in row) + "\n" for row in new)
            for step, *values in new:
                named = zip(self.columns[1:], map(float, values), strict=True)
                scalars = [
                    Summary.Value(tag=k, simple_value=v) for k, v in named if math.isfinite(v)
                ]
                event = Event(wall_time=time.time(), step=int(step), summary=Summary(value=scalars))
                events.write(event.SerializeToString())
            events.flush()
        except OSError as error:  # The job's own outputs matter more than this copy.
            log.warning("Cannot write the curve to %s: %s", self.folder, error)

    def _start(self) -> RecordWriter:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / LIVE_TABLE).write_text(",".join(self.columns) + "\n", encoding="utf-8")
        self.events = RecordWriter(str(self.folder / f"events.out.tfevents.{int(time.time())}"))
        header = Event(wall_time=time.time(), file_version="brain.Event:2")
        self.events.write(header.SerializeToString())
        return self.events
