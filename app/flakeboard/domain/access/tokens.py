"""API tokens, and the secrets in tokens, cookies and links. Only the digest of a secret is stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from flakeboard.domain.errors import InvalidError

TOKEN_PREFIX = "flakeboard_"  # so that people and secret scanners know one when they see it
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and none looks like a digit

MAX_TOKEN_NAME = 60
MAX_TOKEN_DAYS = 3650
# Single sign-on never says that someone has left, so their token has to lapse by itself.
PERSONAL_TOKEN_LIFE = timedelta(days=90)


def new_secret() -> str:
    return secrets.token_hex(32)


def new_token() -> str:
    return TOKEN_PREFIX + new_secret()


def digest_of(secret: str) -> str:
    """A fast hash is enough for 256 random bits, and looking up a digest leaks nothing by its timing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def confirmation_code(digest: str) -> str:
    """What `login` shows and its page asks for, so that a link alone cannot trick anyone into approving."""
    drawn = hashlib.sha256(digest.encode()).digest()[:8]
    letters = "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in drawn)
    return f"{letters[:4]}-{letters[4:]}"


def is_confirmation_of(digest: str, typed: str) -> bool:
    return "".join(filter(str.isalnum, typed)).upper() == confirmation_code(digest).replace("-", "")


class Scope(StrEnum):
    UPLOAD = "upload"
    READ = "read"
    WRITE = "write"
    ALERTS = "alerts"


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    name: str
    scope: Scope
    project: str | None  # None for a personal token
    account: str | None  # None for a project's token
    created_by: str | None
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None
    revoked_at: datetime | None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def token_name(typed: str) -> str:
    name = typed.strip()
    if not (0 < len(name) <= MAX_TOKEN_NAME and name.isprintable()):
        raise InvalidError(f"Name the token after what will use it, in 1 to {MAX_TOKEN_NAME} characters.")
    return name


def token_life(days: int | None) -> timedelta | None:
    if days is not None and not 1 <= days <= MAX_TOKEN_DAYS:
        raise InvalidError(f"A token may last 1 to {MAX_TOKEN_DAYS} days, or until it is revoked.")
    return None if days is None else timedelta(days=days)
