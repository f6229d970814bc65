"""This module writes the commands' output: results and progress.

Results go to standard output, and a failure to write them ends the command with a message. The
progress of a long search goes to standard error.

`askfit --help` imports this module, so it must not import NumPy or Numba.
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

QUIET_SECONDS = 3.0  # A search shows no progress until it has run this long.
# These are the seconds between updates. A terminal overwrites its line, but a log keeps each one.
TERMINAL_SECONDS, LOG_SECONDS = 0.25, 10.0


@contextmanager
def report_write_errors() -> Iterator[None]:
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
    """Print the text and a newline. A character that the encoding lacks is escaped."""
    with report_write_errors():
        lines = f"{text}\n".replace("\n", os.linesep)
        remaining = memoryview(lines.encode(sys.stdout.encoding, "backslashreplace"))
        while remaining:  # An unbuffered stream may take only a part, and raise no error.
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
        sys.stdout.flush()


def print_json(record: dict[str, Any]) -> None:
    """Print a record as JSON. It must hold no NaN or infinity, which JSON does not allow."""
    print_text(json.dumps(record, indent=2, allow_nan=False))


@contextmanager
def progress_line() -> Iterator[Callable[[float], None]]:
    """Yield a callback that shows what fraction of the search's budget has been spent.

    On a terminal, the line is erased at the end.
    """
    is_terminal = sys.stderr.isatty()
    started, due, width = 0.0, 0.0, 0

    def report(fraction: float) -> None:
        nonlocal started, due, width
        now = time.monotonic()
        if not started:  # The clock starts at the first call, so that compiling does not count.
            started, due = now, now + QUIET_SECONDS
        if now >= due:
            text = f"Searching for {now - started:.0f} s, with {fraction:.0%} of the budget spent"
            sys.stderr.write(f"\r{text:{width}}" if is_terminal else f"{text}\n")
            due, width = now + (TERMINAL_SECONDS if is_terminal else LOG_SECONDS), len(text)

    try:
        yield report
    finally:
        sys.stderr.write(f"\r{'':{width}}\r" if is_terminal and width else "")
