"""The one exception that is meant for users."""


class SemaugError(Exception):
    """A fault that the user can mend. The message says how, and is shown without a traceback."""
