"""Figures for all projects at once."""

from collections import defaultdict
from datetime import datetime

from sqlalchemy import func, select

from flakeboard.domain.cases.case import Resolution
from flakeboard.domain.findings import Verdict
from flakeboard.store.database import Transaction
from flakeboard.store.tables.cases import cases
from flakeboard.store.tables.tests import tests
from flakeboard.store.tables.uploads import runs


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
