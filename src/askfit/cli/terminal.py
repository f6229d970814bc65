"""Writes results to standard output, and fails plainly if they cannot be written.

Showing how far a long search has got, on standard error.

Telling a person at a terminal why the first run is slow.
"""

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer
from numba.core import event


@contextmanager
def writing_output() -> Iterator[None]:
    """Turn a failed write to standard output into a message and an exit status of 1."""
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        yield
    except OSError as error:
        # Python would try to write what is left once more as it exits, and report that too.
        with suppress(OSError, AttributeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno != errno.EPIPE:  # A reader such as `head` stops on purpose.
            typer.echo(f"Cannot write to standard output: {error.strerror}.", err=True)
        raise typer.Exit(1) from None


def print_text(text: str) -> None:
    """Print the text and a line end. A character that the encoding lacks is escaped."""
    with writing_output():
        lines = f"{text}\n".replace("\n", os.linesep)
        left = memoryview(lines.encode(sys.stdout.encoding, "backslashreplace"))
        while left:  # An unbuffered stream may take only a part, and raise no error.
            left = left[sys.stdout.buffer.write(left) :]
        sys.stdout.flush()


def print_json(record: dict[str, Any]) -> None:
    """Print valid JSON, which has no NaN."""
    print_text(json.dumps(record, indent=2, allow_nan=False))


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


class _Notice(event.Listener):  # type: ignore[misc]
    due = True

    def on_start(self, _: object) -> None:
        if self.due:
            typer.echo("Compiling. This takes under a minute, on the first run only.", err=True)
        self.due = False

    def on_end(self, _: object) -> None:
        pass


def announce_compiling() -> None:
    """Say so once, if Numba starts to compile."""
    if sys.stderr.isatty():
        event.register("numba:compile", _Notice())  # code loaded from the cache raises no event
