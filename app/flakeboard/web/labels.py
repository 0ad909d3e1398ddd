"""What pages call the domain's values."""

from flakeboard.domain.findings import Clue, ClueKind, Mark
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env

_MARKS = {
    Mark.PASSED: "passed",
    Mark.FAILED: "failed",
    Mark.PASSED_ON_RETRY: "passed on retry",
    Mark.SKIPPED: "skipped",
    Mark.SET_ASIDE: "failed, set aside",
}

_CLUE_SIDES = {
    ClueKind.LOAD: ("In slow runs", "In other runs"),
    ClueKind.TIME_OF_DAY: ("At those hours", "At other hours"),
    ClueKind.HOST: ("On that host", "On other hosts"),
    ClueKind.VARIANT: ("In that variant", "In other variants"),
    ClueKind.STICKY: ("After a failure", "After a pass"),
    ClueKind.TOGETHER: ("When they fail", "When they pass"),
    ClueKind.ORDER: ("In that order", "In other orders"),
}


def label(value: str) -> str:
    """`root_caused` becomes "Root caused"."""
    return "CI" if value == Env.CI else value.replace("_", " ").capitalize()


def test_label(names: TestName) -> str:
    return names.name if names.occurrence == 1 else f"{names.name} #{names.occurrence}"


def where(env: Env) -> str:
    return "in CI" if env == Env.CI else "locally"


def mark_label(mark: str) -> str:
    return _MARKS[Mark(mark)]


def clue_sides(clue: Clue) -> tuple[str, str]:
    """Names for the runs within the clue's condition, and for those outside it."""
    return _CLUE_SIDES.get(clue.kind, ("With it", "Without it"))
