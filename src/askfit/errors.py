"""The one exception meant for users."""


class AskfitError(Exception):
    """A fault that the user can mend. Its message is complete, so it is shown with no traceback."""
