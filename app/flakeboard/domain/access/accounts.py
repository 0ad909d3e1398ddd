"""People: their accounts, their one-time links, their sign-ins, and how fast a password may be guessed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from ipaddress import IPv6Address, ip_address, ip_network
from math import ceil

from flakeboard.domain.errors import InvalidError

INVITATION_LIFE = timedelta(days=7)
RESET_LIFE = SET_UP_LIFE = timedelta(days=1)  # shorter, since these open an account that has rights already
SIGN_IN_LIFE = timedelta(days=30)
SIGN_IN_IDLE_LIFE = timedelta(days=14)
USE_PRECISION = timedelta(minutes=10)  # recording every use would make each read a write

MIN_PASSWORD = 12
MAX_PASSWORD = 1000
_FEWEST_DISTINCT_CHARACTERS = 5

# ASCII, so that no name looks like another. No spaces, so that none reads as "token ci" on a timeline.
_NAME = re.compile(r"\w[\w.@+'|\\:-]{0,253}", re.ASCII)

WINDOW = timedelta(minutes=15)
PER_NAME_AND_SOURCE = 5  # low, and it locks out nobody but the guesser
PER_SOURCE = 50  # a whole office may share an address
PER_NAME = 100  # for guesses from many addresses; high, since it also stops the account's owner


class Role(StrEnum):
    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Account:
    """Disabled and never deleted, so that a name on a timeline means one person for good."""

    id: int
    name: str
    role: Role
    disabled: bool
    has_password: bool
    last_seen_at: datetime | None  # None until the invitation is taken up

    @property
    def administers(self) -> bool:
        return self.role is Role.ADMIN and not self.disabled and self.last_seen_at is not None


@dataclass(frozen=True, slots=True)
class Device:
    address: str
    user_agent: str


@dataclass(frozen=True, slots=True)
class SignIn:
    id: int
    account_id: int
    address: str
    user_agent: str
    created_at: datetime
    last_used_at: datetime

    def holds(self, now: datetime) -> bool:
        return now < min(self.created_at + SIGN_IN_LIFE, self.last_used_at + SIGN_IN_IDLE_LIFE)


def has_admin(accounts: Iterable[Account]) -> bool:
    return any(account.administers for account in accounts)


def is_worth_noting(last_use: datetime | None, now: datetime) -> bool:
    return last_use is None or now - last_use >= USE_PRECISION


def account_name(typed: str) -> str:
    if not _NAME.fullmatch(typed.strip()):
        raise InvalidError(
            f"{typed[:120]!r} cannot name an account. Use a user name or an email address, "
            "without spaces or accents."
        )
    return typed.strip().lower()


def check_password(password: str, name: str) -> None:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InvalidError(
            f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD:,} characters. A few unrelated words do well."
        )
    rest = password.lower().replace("flakeboard", "").replace("password", "")
    if len(set(rest)) < _FEWEST_DISTINCT_CHARACTERS or password.lower() == name:
        raise InvalidError("That password is among the first that anyone would guess. Choose another.")


@dataclass(frozen=True, slots=True)
class Guess:
    name_digest: str  # people type passwords into the wrong field
    source: str
    at: datetime


def source_of(address: str) -> str:
    """One IPv6 subscriber holds a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return str(parsed)


def seconds_to_wait(guess: Guess, wrong: Sequence[Guess]) -> int:
    """0 if the guess may be tried, given the wrong ones before it."""
    at_name = [other for other in wrong if other.name_digest == guess.name_digest]
    limits = (
        ([other for other in at_name if other.source == guess.source], PER_NAME_AND_SOURCE),
        ([other for other in wrong if other.source == guess.source], PER_SOURCE),
        (at_name, PER_NAME),
    )
    free_at = [
        sorted(g.at for g in counted)[-most] + WINDOW for counted, most in limits if len(counted) >= most
    ]
    return ceil((max([guess.at, *free_at]) - guess.at).total_seconds())
