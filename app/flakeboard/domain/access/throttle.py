"""How fast passwords may be guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from math import ceil

WINDOW = timedelta(minutes=15)
PER_NAME_AND_SOURCE = 5  # low, and it locks out nobody but the guesser
PER_SOURCE = 50  # a whole office may share an address
PER_NAME = 100  # for guesses from many addresses; high, since it also stops the account's owner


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
