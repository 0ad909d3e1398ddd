"""What the server says about a personal token."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.access.tokens import Scope


@dataclass(frozen=True, slots=True)
class Login:
    """The fields are null on an open server, which needs no login."""

    account: str | None
    expires_at: datetime | None
    scope: Scope | None
