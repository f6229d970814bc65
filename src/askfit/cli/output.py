"""Writes results to standard output, and fails plainly if they cannot be written."""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer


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
