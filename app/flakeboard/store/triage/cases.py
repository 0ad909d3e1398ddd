"""Saves and reads cases and their timelines."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import bindparam, delete, func, insert, select, update

from flakeboard.domain.cases.case import Case, Change, Event, EventKind, Stage
from flakeboard.domain.errors import NotFoundError
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.documents import CASE, EVENT
from flakeboard.store.search import words_of_case
from flakeboard.store.tables.cases import case_events, case_tests, cases


def get_case(tx: Transaction, project_id: int, case_id: int) -> Case:
    return get_cases(tx, project_id, [case_id])[case_id]


def get_cases(tx: Transaction, project_id: int, case_ids: Sequence[int]) -> dict[int, Case]:
    query = select(cases.c.id, cases.c.body).where(cases.c.project_id == project_id)
    rows = (row for batch in batches(case_ids) for row in tx.execute(query.where(cases.c.id.in_(batch))))
    found = {row.id: CASE.load(row.body) for row in rows}
    if missing := [case_id for case_id in case_ids if case_id not in found]:
        raise NotFoundError(f"The project has no case {missing[0]}. Look it up on the board.")
    return found


def unmerged_cases(tx: Transaction, project_id: int) -> list[Case]:
    query = select(cases.c.body).where(
        cases.c.project_id == project_id, cases.c.resolution.is_distinct_from("duplicate")
    )
    return [CASE.load(body) for body in tx.scalars(query.order_by(cases.c.id))]


def stored_json(tx: Transaction, project_id: int) -> list[str]:
    """The raw JSON, to detect a concurrent edit. It is far quicker to read than the parsed cases."""
    return list(tx.scalars(select(cases.c.body).where(cases.c.project_id == project_id).order_by(cases.c.id)))


def all_cases(tx: Transaction, project_id: int) -> list[Case]:
    bodies = tx.scalars(select(cases.c.body).where(cases.c.project_id == project_id))
    return [CASE.load(body) for body in bodies]


def all_events(tx: Transaction, project_id: int) -> list[Event]:
    bodies = tx.scalars(select(case_events.c.body).where(case_events.c.project_id == project_id))
    return [EVENT.load(body) for body in bodies]


def cases_of_test(tx: Transaction, project_id: int, test_id: int) -> list[Case]:
    return cases_by_test(tx, project_id, [test_id]).get(test_id, [])


def cases_by_test(tx: Transaction, project_id: int, test_ids: Iterable[int]) -> dict[int, list[Case]]:
    """The most current first. A case is parsed once, since it may hold thousands of these tests."""
    ids = _ids_by_test(tx, project_id, test_ids)
    found = get_cases(tx, project_id, list(set().union(*ids.values())))
    return {test: [found[case_id] for case_id in its] for test, its in ids.items()}


def case_ids_by_test(tx: Transaction, project_id: int, test_ids: Iterable[int]) -> dict[int, int]:
    """Each test's most current case."""
    return {test: its[0] for test, its in _ids_by_test(tx, project_id, test_ids).items()}


def _ids_by_test(tx: Transaction, project_id: int, test_ids: Iterable[int]) -> dict[int, list[int]]:
    """Open cases come first, then those about failures, then the newest."""
    query = (
        select(case_tests.c.test_id, cases.c.id)
        .join(cases)
        .where(cases.c.project_id == project_id)
        .order_by(cases.c.stage == Stage.CLOSED.value, case_tests.c.about_failures.desc(), cases.c.id.desc())
    )
    found: dict[int, list[int]] = {}
    for batch in batches(test_ids):
        for row in tx.execute(query.where(case_tests.c.test_id.in_(batch))):
            found.setdefault(row.test_id, []).append(row.id)
    return found


def next_case_id(tx: Transaction, project_id: int) -> int:
    return (tx.scalar(select(func.max(cases.c.id)).where(cases.c.project_id == project_id)) or 0) + 1


def timeline(tx: Transaction, project_id: int, case_id: int) -> list[Event]:
    """Oldest first."""
    own = (case_events.c.project_id == project_id) & (case_events.c.case_id == case_id)
    bodies = tx.scalars(select(case_events.c.body).where(own).order_by(case_events.c.id))
    return [EVENT.load(body) for body in bodies]


def reopened_ids(tx: Transaction, project_id: int, since: datetime, until: datetime) -> set[int]:
    query = select(case_events.c.case_id).where(
        case_events.c.project_id == project_id,
        case_events.c.kind.in_([EventKind.RELAPSED.value, EventKind.RETURNED.value]),
        case_events.c.at > since,
        case_events.c.at <= until,
    )
    return set(tx.scalars(query))


def save_changes(
    tx: Transaction, project_id: int, changes: Sequence[Change], stored: Mapping[int, Case]
) -> None:
    """`stored` has each case as it was read in this transaction. Any that it lacks is new."""
    changed = [change.case for change in changes if change.case != stored.get(change.case.id)]
    if new := [{"project_id": project_id, "id": c.id, **_row(c)} for c in changed if c.id not in stored]:
        tx.execute(insert(cases), new)
    if old := [{"case_id": case.id, **_row(case)} for case in changed if case.id in stored]:
        tx.execute(
            update(cases).where(cases.c.project_id == project_id, cases.c.id == bindparam("case_id")), old
        )
    regrouped = [case for case in changed if case.id not in stored or _tests(case) != _tests(stored[case.id])]
    _save_tests(tx, project_id, regrouped)
    events = [
        {
            "project_id": project_id,
            "case_id": change.case.id,
            "kind": event.kind.value,
            "at": event.at,
            "words": event.text.casefold() if event.kind is EventKind.COMMENT else None,
            "body": EVENT.dump(event),
        }
        for change in changes
        for event in change.events
    ]
    if events:
        tx.execute(insert(case_events), events)


def refill_columns(tx: Transaction) -> None:
    """Works out the other columns from the body again, for the cases whose `words` a migration emptied."""
    emptied = tx.execute(select(cases.c.project_id, cases.c.id, cases.c.body).where(cases.c.words == ""))
    for project_id, case_id, body in emptied.all():
        own = update(cases).where(cases.c.project_id == project_id, cases.c.id == case_id)
        tx.execute(own.values(_row(CASE.load(body))))


def _save_tests(tx: Transaction, project_id: int, regrouped: Sequence[Case]) -> None:
    for batch in batches(case.id for case in regrouped):
        tx.execute(
            delete(case_tests).where(case_tests.c.project_id == project_id, case_tests.c.case_id.in_(batch))
        )
    rows = [
        {"project_id": project_id, "case_id": case.id, "test_id": test, "about_failures": about_failures}
        for case in regrouped
        for test, about_failures in _tests(case).items()
    ]
    if rows:
        tx.execute(insert(case_tests), rows)


def _tests(case: Case) -> dict[int, bool]:
    if case.duplicate_of is not None:
        return {}
    failing = {member.test for member in case.members if member.finding.kind.about_failures}
    return {test: test in failing for test in case.tests}


def _row(case: Case) -> dict[str, object]:
    clue = case.summary.clue_kind
    return {
        "stage": case.stage.value,
        "resolution": case.resolution and case.resolution.value,
        "kind": case.kind.value,
        "cause": case.cause and case.cause.value,
        "clue": clue and clue.value,
        "assignee": case.assignee,
        "broken": case.broken,
        "waiting": case.needs_decision,
        "duplicate_of": case.duplicate_of,
        "folded": case.folded is not None,
        "verified": case.verified,
        "impact": case.summary.impact.score,
        "opened_at": case.opened_at,
        "updated_at": case.updated_at,
        "closed_at": case.closed_at,
        "words": words_of_case(case),
        "body": CASE.dump(case),
    }
