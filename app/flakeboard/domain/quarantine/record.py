"""A quarantine, and its ruling on each failure that a gate asked about."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

USUAL_TERM = timedelta(days=14)
EXPIRING = timedelta(days=3)  # long enough to span a weekend


class Ending(StrEnum):
    EXPIRED = "expired"
    FIXED = "fixed"
    LIFTED = "lifted"


class Ground(StrEnum):
    """Why a failure is excused, or is not."""

    KNOWN_SIGNATURE = "known_signature"
    ANY_FAILURE = "any_failure"

    NOT_QUARANTINED = "not_quarantined"
    EXPIRED = "expired"
    STAND_IN = "stand_in"
    CRASH = "crash"
    BROKEN = "broken"
    OUTAGE = "outage"
    NO_DETAILS = "no_details"
    NEW_SIGNATURE = "new_signature"
    EVERY_RETRY = "every_retry"
    STREAK = "streak"

    @property
    def excuses(self) -> bool:
        return self in (Ground.KNOWN_SIGNATURE, Ground.ANY_FAILURE)


@dataclass(frozen=True, slots=True)
class Signature:
    id: int
    text: str


@dataclass(frozen=True, slots=True)
class Quarantine:
    id: int
    test: int  # as it was when the quarantine was set: it may have been renamed since
    reason: str
    owner: str
    set_at: datetime
    expires_at: datetime
    set_by: str | None = None
    any_failure: bool = False
    signatures: tuple[Signature, ...] = ()  # matched by text, which outlasts the runs that it came from
    ending: Ending | None = None  # an expiry is only stored later: ask `is_active`
    ended_at: datetime | None = None
    ended_by: str | None = None

    def is_active(self, now: datetime) -> bool:
        return self.ending is None and now < self.expires_at

    def is_expiring(self, now: datetime) -> bool:
        return self.is_active(now) and self.expires_at - now <= EXPIRING

    def knows(self, signature: str) -> bool:
        return any(known.text == signature for known in self.signatures)


@dataclass(frozen=True, slots=True)
class Ruling:
    quarantine: int
    upload: int
    ground: Ground
    why: str
    signature: Signature
    at: datetime


def current(
    quarantines: Iterable[Quarantine], survivor: Callable[[int], int], now: datetime
) -> dict[int, Quarantine]:
    """For each test, under today's name, its newest active quarantine, or else its newest."""
    ranked = sorted(quarantines, key=lambda quarantine: (quarantine.is_active(now), quarantine.id))
    return {survivor(quarantine.test): quarantine for quarantine in ranked}
