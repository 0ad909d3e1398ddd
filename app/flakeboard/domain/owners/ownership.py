"""How an owner is written, and who owns a case: the owners of all its tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from flakeboard.domain.cases.case import Case, Change

NOBODY = "-"  # in a filter or a route: whatever has no owner

Owners = Mapping[int, tuple[str, ...]]  # by test id; a test with none may be absent


def owner_name(typed: str) -> str:
    """As it is stored. Handles know no case, and people leave out the `@`."""
    name = typed.strip().lower()
    return name if "@" in name or name in ("", NOBODY) else f"@{name}"


def goes_by(owner: str, name: str) -> bool:
    """Whether free text, such as "Platform", names an owner, such as `@acme/platform`."""
    return owner_name(name) in (owner, f"@{owner.rpartition('/')[2]}")


def owners_among(tests: Iterable[int], owners: Owners) -> tuple[str, ...]:
    return tuple(sorted({owner for test in tests for owner in owners.get(test, ())}))


def with_owners(changes: Sequence[Change], stored: Mapping[int, Case], owners: Owners) -> list[Change]:
    """The changes, and one more for each other case whose owners are no longer the same."""
    changed = {change.case.id: change for change in changes}
    for case in {**stored, **{change.case.id: change.case for change in changes}}.values():
        if (current := owners_among(case.tests, owners)) != case.owners:
            events = changed[case.id].events if case.id in changed else ()
            changed[case.id] = Change(replace(case, owners=current), events)
    return list(changed.values())
