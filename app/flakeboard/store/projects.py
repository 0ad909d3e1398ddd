"""Queries about projects."""

from collections import defaultdict
from dataclasses import fields
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Select, func, insert, literal, select, update

from flakeboard.domain.cases.case import Resolution
from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import DEFAULT_WINDOW_DAYS, Project
from flakeboard.domain.retention import DEFAULT_RETENTION_DAYS
from flakeboard.store.database import Lock, Transaction
from flakeboard.store.tables.base import AnyText
from flakeboard.store.tables.cases import cases
from flakeboard.store.tables.projects import projects
from flakeboard.store.tables.tests import tests
from flakeboard.store.tables.uploads import runs

_PROJECTS = select(*(projects.c[field.name] for field in fields(Project)))


def all_projects(tx: Transaction) -> list[Project]:
    return sorted((Project(*row) for row in tx.execute(_PROJECTS)), key=lambda project: project.name.lower())


def find_project(tx: Transaction, name: str) -> Project | None:
    row = tx.execute(_named(name)).first()
    return Project(*row) if row else None


def get_project(tx: Transaction, project_id: int, *, lock: bool = False) -> Project:
    query = _PROJECTS.where(projects.c.id == project_id)
    row = tx.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise NotFoundError("The project has been deleted.")
    return Project(*row)


def lock_project(tx: Transaction, project_id: int) -> Project:
    """Take the project's write lock, until the transaction ends.

    Every write to a project starts here. Postgres then behaves as SQLite does, one writer at a time, so
    look-then-insert is safe, nothing deadlocks, and upload ids rise in the order of their commits.
    """
    return get_project(tx, project_id, lock=True)


def ensure_project(tx: Transaction, name: str, now: datetime, *, simulated: bool = False) -> Project:
    """The project of that name, created if it is new, and locked."""
    locking = _named(name).with_for_update(key_share=True)
    row = tx.execute(locking).first()
    if row is None and tx.dialect.name == "postgresql":
        # Another server may be creating it, in another letter case, which no constraint would catch.
        tx.execute(select(func.pg_advisory_xact_lock(int(Lock.NEW_PROJECT), func.hashtext(name.lower()))))
        row = tx.execute(locking).first()
    if row is None:
        row = tx.execute(
            insert(projects)
            .returning(*_PROJECTS.selected_columns)
            .values(
                name=name,
                created_at=now,
                simulated=simulated,
                window_days=DEFAULT_WINDOW_DAYS,
                retention_days=DEFAULT_RETENTION_DAYS,
                generation=uuid4().hex,
                data_version=0,
                analysed_version=0,
            )
        ).one()
    return Project(*row)


def _named(name: str) -> Select[*tuple[Any, ...]]:
    """In any letter case. Release 0.1.0 could make both `Shop` and `shop`, so an exact match comes first."""
    alike = _PROJECTS.where(func.lower(projects.c.name) == func.lower(literal(name, AnyText)))
    return alike.order_by(projects.c.name != name, projects.c.id).limit(1)


def save_settings(tx: Transaction, project_id: int, default_branch: str | None, window_days: int) -> None:
    _update(tx, project_id, default_branch=default_branch, window_days=window_days)


def save_retention(tx: Transaction, project_id: int, days: int) -> None:
    _update(tx, project_id, retention_days=days)


def start_generation(tx: Transaction, project_id: int) -> None:
    """Invalidates every process's caches of the project. Call it whenever a stored upload changes."""
    _update(tx, project_id, generation=uuid4().hex)


def mark_stale(tx: Transaction, project_id: int) -> None:
    """Ask for a new analysis, because something that it reads has changed."""
    _update(tx, project_id, data_version=projects.c.data_version + 1)


def mark_stale_unless_analysed_by(tx: Transaction, release: str) -> None:
    outdated = update(projects).where(projects.c.analysed_by != release)
    tx.execute(outdated.values(data_version=projects.c.data_version + 1))


def mark_analysed(tx: Transaction, project_id: int, version: int, release: str) -> None:
    _update(tx, project_id, analysed_version=version, analysed_by=release, analysis_error=None)


def mark_early_verdicts(tx: Transaction, project_id: int, version: int, after_upload: int) -> None:
    _update(tx, project_id, early_version=version, early_after_upload=after_upload)


def mark_analysis_failed(tx: Transaction, project_id: int, error: str) -> None:
    _update(tx, project_id, analysis_error=error)


def _update(tx: Transaction, project_id: int, **values: object) -> None:
    tx.execute(update(projects).where(projects.c.id == project_id).values(**values))


def verdict_counts(tx: Transaction) -> defaultdict[int, dict[Verdict, int]]:
    query = select(tests.c.project_id, tests.c.verdict, func.count()).where(tests.c.joined_to.is_(None))
    counts: defaultdict[int, dict[Verdict, int]] = defaultdict(lambda: dict.fromkeys(Verdict, 0))
    for project_id, verdict, count in tx.execute(query.group_by(tests.c.project_id, tests.c.verdict)):
        counts[project_id][Verdict(verdict)] = count
    return counts


def latest_runs(tx: Transaction) -> dict[int, datetime]:
    query = select(runs.c.project_id, func.max(runs.c.at).label("at")).group_by(runs.c.project_id)
    return {row.project_id: row.at for row in tx.execute(query)}


def cases_opened_and_fixed(tx: Transaction, since: datetime, until: datetime) -> dict[int, tuple[int, int]]:
    """As `weeks.case_changes` counts them, without reading any case."""
    opened, closed = ((moment > since) & (moment <= until) for moment in cases.c["opened_at", "closed_at"])
    fixed = closed & (cases.c.resolution == Resolution.FIXED.value)
    query = select(cases.c.project_id, func.count().filter(opened), func.count().filter(fixed))
    query = query.where(cases.c.resolution.is_distinct_from(Resolution.DUPLICATE.value))
    return {row[0]: (row[1], row[2]) for row in tx.execute(query.group_by(cases.c.project_id))}
