"""How the tests of an upload stand on the default branch, and what repeating them found."""

from dataclasses import dataclass

from flakeboard.domain.hunts.repeats import NewFlake
from flakeboard.wire.summaries import Entry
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
