"""The exceptions. Their messages are those of the command."""


class EmberlensError(Exception):
    """A call gave no result."""


class LogNotFoundError(EmberlensError, FileNotFoundError):
    """There is no event log at that location."""


class InvalidRequestError(EmberlensError, ValueError):
    """An argument is wrong, or does not fit the log."""
