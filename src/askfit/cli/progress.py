"""Showing how far a long search has got, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 3.0  # before the first word
TERMINAL_SECONDS, LOG_SECONDS = 0.25, 10.0  # between lines; a terminal's overwrite each other


@contextmanager
def progress_line() -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the budget that is spent."""
    is_terminal, started, due, width = sys.stderr.isatty(), 0.0, 0.0, 0

    def report(share: float) -> None:
        nonlocal started, due, width
        now = time.monotonic()
        if not started:  # so that compiling does not count
            started, due = now, now + QUIET_SECONDS
        if now >= due:
            text = f"Searching for {now - started:.0f} s, with {share:.0%} of the budget spent"
            sys.stderr.write(f"\r{text:{width}}" if is_terminal else f"{text}\n")
            due, width = now + (TERMINAL_SECONDS if is_terminal else LOG_SECONDS), len(text)

    try:
        yield report
    finally:
        sys.stderr.write(f"\r{'':{width}}\r" if is_terminal and width else "")
