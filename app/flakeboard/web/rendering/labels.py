"""What pages call the domain's values."""

from flakeboard.domain.cases.case import Fold
from flakeboard.domain.findings import ClueKind, DivergenceKind, Mark, Standing
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env

_MARKS = {
    Mark.PASSED: "passed",
    Mark.FAILED: "failed",
    Mark.PASSED_ON_RETRY: "passed on retry",
    Mark.SKIPPED: "skipped",
    Mark.SET_ASIDE: "failed, not counted",
}

# Values whose own spelling, which the API keeps, would stop a new reader.
_PLAIN_WORDS: dict[str, str] = {
    Env.CI: "CI",
    ClueKind.STICKY: "Fails in streaks",
    ClueKind.TOGETHER: "Fails with others",
    DivergenceKind.HOLLOW: "Checks less",
    Fold.LOW_IMPACT: "Rare",
    "folded": "Low priority",
}

_NOT_COUNTED = {
    Standing.OUTAGE: "during an outage",
    Standing.WORK_IN_PROGRESS: "on unfinished work",
    Standing.REGRESSION: "while the code was broken",
    Standing.ALWAYS_FAILS_HERE: "where it never passes",
}


def label(value: str) -> str:
    """`root_caused` becomes "Root caused"."""
    return _PLAIN_WORDS.get(value) or value.replace("_", " ").capitalize()


def test_label(names: TestName) -> str:
    return names.name if names.occurrence == 1 else f"{names.name} #{names.occurrence}"


def where(env: Env) -> str:
    return "in CI" if env == Env.CI else "locally"


def mark_label(mark: str) -> str:
    return _MARKS[Mark(mark)]


def why_not_counted(standing: Standing) -> str:
    return _NOT_COUNTED[standing]
