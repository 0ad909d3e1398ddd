"""The ways a request can be refused. Each message names the cause and the remedy, for a person to read."""


class FlakeboardError(Exception):
    """An error that the caller can fix, as opposed to a bug."""


class InvalidError(FlakeboardError):
    """The input is unreadable or incomplete."""


class TooLargeError(FlakeboardError):
    """The input is past a limit."""


class NotFoundError(FlakeboardError):
    """The thing asked for does not exist."""


class ConflictError(FlakeboardError):
    """The thing changed since the caller last saw it, or already exists."""


class UnavailableError(FlakeboardError):
    """The server cannot do this just now. The same request may succeed later."""


class DiskFullError(UnavailableError):
    """The database or the temporary folder has no room for a write."""
