"""Progress as occasional whole lines, which read well in a log file and beside other jobs."""

import logging
import re
import time
from collections.abc import Sequence
from datetime import timedelta

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20
SECONDS_TO_FIRST_LINE = 3

_LINE = re.compile(r".*?: (.* \d+/\d+, (?:(\d+) days?, )?(\d+):(\d\d):(\d\d) left.*)")


class Progress:
    """Logs how many of `total` units are done, and the time left, a few times a minute."""

    def __init__(self, unit: str, total: int, done: int = 0) -> None:
        self.unit, self.total, self.first = unit, total, done
        self.started = time.monotonic()
        self.next_line = self.started + SECONDS_TO_FIRST_LINE

    def update(self, done: int, note: str = "") -> None:
        now = time.monotonic()
        if done < self.total and now < self.next_line:
            return
        self.next_line = now + SECONDS_BETWEEN_LINES
        pace = (now - self.started) / max(done - self.first, 1)
        left = timedelta(seconds=round(pace * (self.total - done)))
        log.info("%s %d/%d, %s left%s", self.unit, done, self.total, left, note and f"; {note}")


def last_report(log_lines: Sequence[str]) -> tuple[str, float | None]:
    """The last progress in a job's log, and the seconds that were left then."""
    for match in filter(None, map(_LINE.fullmatch, reversed(log_lines))):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        return match[1], timedelta(days, seconds, minutes=minutes, hours=hours).total_seconds()
    return "", None
