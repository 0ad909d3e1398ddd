"""What the server says about a personal token."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Login:
    """Both fields are null on an open server, which needs no login."""

    account: str | None
    expires_at: datetime | None
