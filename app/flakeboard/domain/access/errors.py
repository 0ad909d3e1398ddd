"""Refusals that depend on who is asking."""

from flakeboard.domain.errors import FlakeboardError


class UnidentifiedError(FlakeboardError):
    """There are no credentials, or none that hold."""


class ForbiddenError(FlakeboardError):
    """The caller is known, and may not do this."""


class ThrottledError(FlakeboardError):
    """Too many passwords were wrong."""

    def __init__(self, seconds: int) -> None:
        minutes = -(-seconds // 60)
        super().__init__(
            f"Too many wrong passwords. Try again in {minutes} min, or ask an admin for a reset link."
        )
        self.seconds = seconds
