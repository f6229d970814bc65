"""The exceptions meant for users."""


class AskfitError(Exception):
    """A fault that the user can mend. Its message is complete, so it is shown with no traceback."""


class InputError(AskfitError, ValueError):
    """A bad value from a user, who may be calling from Python and expect a ValueError."""


class FitWarning(UserWarning):
    """A reason to doubt a fit, such as a pattern in its residuals. It is a `UserWarning`."""


class NodeError(AskfitError):
    """A fault of the machine that a job runs on, which another machine may not have."""
