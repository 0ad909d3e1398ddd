"""One change of state that somebody should hear of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from flakeboard.domain.names import TestName
from flakeboard.domain.wording import plural

TESTS_NAMED = 10
LONGEST_NAME = 300
LONGEST_SUMMARY = 1000


class Topic(StrEnum):
    """What a destination can ask for, the most pressing first. The values are public."""

    BROKEN = "test.broken"
    REOPENED = "case.reopened"
    FLAKY = "test.flaky"
    DECISION = "case.decision_asked"
    EXPIRING = "quarantine.expiring"
    VERIFIED = "case.fix_verified"
    DIGEST = "digest"

    @property
    def label(self) -> str:
        return _WORDS[self][0]


_WORDS = {
    Topic.BROKEN: ("Newly broken", "newly broken test"),
    Topic.REOPENED: ("Reopened", "reopened case"),
    Topic.FLAKY: ("New flake", "new flake"),
    Topic.DECISION: ("Decision asked", "new question"),
    Topic.EXPIRING: ("Quarantine about to expire", "expiring quarantine"),
    Topic.VERIFIED: ("Fix verified", "verified case"),
    Topic.DIGEST: ("Weekly digest", "digest"),
}


@dataclass(frozen=True, slots=True)
class NamedTest:
    id: int
    classname: str
    name: str


@dataclass(frozen=True, slots=True)
class Alert:
    topic: Topic
    at: datetime
    title: str
    summary: str
    tests: tuple[NamedTest, ...]  # the first few
    test_count: int
    owners: tuple[str, ...]
    case: int | None = None
    addressee: str | None = None  # who is asked, or who answers for the quarantine


def named(tests: Iterable[tuple[int, TestName]]) -> tuple[NamedTest, ...]:
    first = list(dict(tests).items())[:TESTS_NAMED]
    return tuple(NamedTest(test, clipped(n.classname), clipped(n.name)) for test, n in first)


def clipped(text: str, longest: int = LONGEST_NAME) -> str:
    """Loses its middle, because names differ at their end."""
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]}…{text[-((longest - 1) // 2) :]}"


def most_pressing_first(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: list(Topic).index(alert.topic))


def headline_of(alerts: Sequence[Alert]) -> str:
    """Such as "3 newly broken tests, 1 new flake". It holds nothing that a user wrote."""
    counts: Counter[Topic] = Counter()
    for alert in most_pressing_first(alerts):
        counts[alert.topic] += alert.test_count if alert.topic is Topic.BROKEN else 1
    return ", ".join(plural(count, _WORDS[topic][1]) for topic, count in counts.items())
