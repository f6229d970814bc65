"""Progress reports for long loops.

A loop reports through `logging`, in occasional whole lines, because a progress bar reads badly in
a log file and beside the output of other jobs. Each log record also carries a `ProgressReport` in
its attribute `progress`. A job of the pipeline stores the latest one for `askfit status`.

Training and evolution also report their whole curves, to any listener that a job has added.
"""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

log = logging.getLogger(__name__)

SECONDS_BETWEEN_REPORTS = 20
SECONDS_TO_FIRST_REPORT = 3

# Each of these is called with the arguments of `report_curve`.
curve_listeners: list[Callable[[Sequence[str], Sequence[Sequence[float]]], None]] = []


def report_curve(columns: Sequence[str], rows: Sequence[Sequence[float]]) -> None:
    """Tell the listeners that a curve has grown. Pass the same list of rows each time."""
    for listener in curve_listeners:
        listener(columns, rows)


class ProgressReport(NamedTuple):
    """A report says how far a loop has come, and how long the rest is expected to take."""

    unit: str  # what the loop counts, such as "step"
    done: int
    total: int
    seconds_left: int
    note: str = ""  # anything else worth showing, such as the current loss

    def __str__(self) -> str:
        text = f"{self.unit} {self.done}/{self.total}, {timedelta(seconds=self.seconds_left)} left"
        return f"{text}; {self.note}" if self.note else text


class Progress:
    """Log how many of `total` units are done, and the time left, a few times a minute.

    A loop that resumes passes the number of units that were already `done`, so that they do not
    count toward its speed.
    """

    def __init__(self, unit: str, total: int, done: int = 0) -> None:
        self.unit, self.total, self.done_at_start = unit, total, done
        self.started = time.monotonic()
        self.next_report = self.started + SECONDS_TO_FIRST_REPORT

    def update(self, done: int, note: str = "") -> None:
        """Report that `done` units are finished, if a report is due or the loop is complete."""
        now = time.monotonic()
        if done < self.total and now < self.next_report:
            return
        self.next_report = now + SECONDS_BETWEEN_REPORTS
        seconds_per_unit = (now - self.started) / max(done - self.done_at_start, 1)
        seconds_left = round(seconds_per_unit * (self.total - done))
        # The counts may be NumPy's integers, which cannot be stored as JSON.
        report = ProgressReport(self.unit, int(done), int(self.total), seconds_left, note)
        log.info("%s", report, extra={"progress": report})
