"""The exceptions and warnings whose messages are written for users.

The command line and the pipeline show an `AskfitError` as its message alone. Any other exception is
unexpected, and keeps its traceback.
"""


class AskfitError(Exception):
    """The user can correct this error. Its message is complete, so no traceback is shown."""


class InputError(AskfitError, ValueError):
    """The user gave an invalid value. It is also a ValueError, as Python callers expect."""


class NodeError(AskfitError):
    """The machine that runs a job is at fault, so the job may succeed on another one."""


class FitWarning(UserWarning):
    """A reason to doubt a fit, such as a pattern in its residuals. It is a `UserWarning`."""
