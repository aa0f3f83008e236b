"""The one exception that is meant for users."""


class SemaugError(Exception):
    """A fault that the user can mend. The message says how, and is shown without a traceback."""


class OutOfTime(SemaugError):
    """Training has made progress and saved it, and its job's time is nearly up."""
