"""What a change brings: its new tests, their flakes, and the answer on its pull request."""

from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.domain.hunts.repeats import NewFlake
from flakeboard.domain.wording import plural
from flakeboard.wire.quarantines import JudgedFailure
from flakeboard.wire.summaries import Entry, Section, group_of
from flakeboard.wire.tests import TestReference


@dataclass(frozen=True)
class NewTests:
    """`new` are those that the default branch has not run. `known_flaky` flaked or were quarantined before.

    Without `compared`, the default branch has no run at all, and `new` is empty. `base` is the nearest
    ancestor of the upload's commit that the default branch has tested.
    """

    compared: bool
    default_branch: str | None
    base: str | None
    new: list[TestReference]
    known_flaky: list[TestReference]


@dataclass(frozen=True)
class NewFlakes:
    items: list[NewFlake]


def entry_of(flake: NewFlake, link: str) -> Entry:
    return Entry(flake.test, flake.failure, flake.summary, "", "run", link, flake.command)


@dataclass(frozen=True)
class PullRequest:
    """Its latest push, over all jobs, shards and re-runs.

    `cause` is `this_change`, `elsewhere` or `unknown`, and null if no test failed. `answer` says it in words.
    `failures` holds each test once for each variant, and `sections` the same sorted and in words. Both may be
    cut short. `needs_comment` is false while every job was green and no test was made flaky.
    """

    number: int
    commit: str | None
    branch: str | None
    uploads: list[int]
    cause: str | None
    headline: str
    answer: str
    notes: list[str]
    sections: list[Section]
    failures: list[JudgedFailure]
    needs_comment: bool
    page: str


def explain(failures: Sequence[JudgedFailure], found: Sequence[Section]) -> tuple[str | None, str]:
    """The cause, and the sentence that says it."""
    new = [failure for failure in failures if group_of(failure) == "new"]
    # One failure that then passes may as well be a rare flake's first.
    unclear = sum(failure.passed_on_retry or failure.passed_on_rerun for failure in new)
    if own := sum(section.total for section in found if section.group in ("new", "made_flaky")) - unclear:
        return "this_change", f"This change is the likely cause of {plural(own, 'failure')}."
    if unclear:
        return "unknown", (
            f"{plural(unclear, 'test')} failed in a new way and then passed on the same code. "
            "It takes more runs to tell whether this change is the cause."
        )
    return ("elsewhere", "No failure is this change's doing.") if found else (None, "No test failed.")
