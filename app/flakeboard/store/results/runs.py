"""Queries about runs, and the window of them that is analysed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from itertools import count

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parameters import run_key
from flakeboard.domain.records import Run
from flakeboard.domain.window import start_of_run
from flakeboard.store.database import Transaction
from flakeboard.store.results.uploads import uploads_of_runs
from flakeboard.store.tables.failures import failures
from flakeboard.store.tables.uploads import runs, uploads


@dataclass(frozen=True, slots=True)
class RunFilter:
    env: Env | None = None
    branch: str | None = None
    commit: str | None = None  # or its start
    with_failures: bool = False
    day: date | None = None  # in UTC
    since: datetime | None = None
    before: datetime | None = None
    ids: tuple[int, ...] | None = None
    uploads: tuple[int, ...] = ()  # any of these
    failed_tests: tuple[int, ...] = ()  # any of these, and with `signature` if that is given
    signature: int | None = None
    without_uploads: tuple[int, ...] = ()  # what these hold matches no other filter
    pull_request: int | None = None


def join_run(
    tx: Transaction, project_id: int, key: bytes | None, env: Env, at: datetime, *, misdated: bool
) -> int:
    """The id of the run with this key, made if it is new or there is no key."""
    same_key = select(runs).where(runs.c.project_id == project_id, runs.c.key_hash == key)
    run = tx.execute(same_key).first() if key else None
    if run is None:
        row = {"project_id": project_id, "key_hash": key, "env": env.value, "at": at, "misdated": misdated}
        return int(tx.execute(insert(runs).returning(runs.c.id), row).scalar_one())
    dated = {"at": start_of_run([at, *_starts(tx, run.id)]), "misdated": misdated and run.misdated}
    tx.execute(update(runs).where(runs.c.id == run.id), dated)
    return int(run.id)


def _starts(tx: Transaction, run_id: int) -> list[datetime]:
    rows = tx.execute(select(uploads.c.started_at, uploads.c.received_at).where(uploads.c.run_id == run_id))
    return [min(started_at or received_at, received_at) for started_at, received_at in rows]


def start_with(tx: Transaction, project_id: int, key: bytes | None, at: datetime) -> datetime:
    """When the run with this key would start, with one more upload."""
    run_id = key and tx.scalar(
        select(runs.c.id).where(runs.c.project_id == project_id, runs.c.key_hash == key)
    )
    return start_of_run([at, *_starts(tx, run_id)]) if run_id else at


def rekey_run(tx: Transaction, project_id: int, run_id: int, key: bytes | None, env: Env) -> bool:
    """False, with nothing changed, if another run has the key."""
    rival = select(runs.c.id).where(
        runs.c.project_id == project_id, runs.c.key_hash == key, runs.c.id != run_id
    )
    if key and tx.scalar(rival):
        return False
    tx.execute(update(runs).where(runs.c.id == run_id), {"key_hash": key, "env": env.value})
    return True


def tidy_run(tx: Transaction, run_id: int) -> None:
    """After an upload has left it."""
    this = runs.c.id == run_id
    starts = _starts(tx, run_id)
    tx.execute(
        update(runs).where(this).values(at=start_of_run(starts)) if starts else delete(runs).where(this)
    )


def numbered_attempt(tx: Transaction, project_id: int, origin: Origin) -> Origin:
    """With a `run_attempt`, if it has a `job` instead: the first at which no other job ran its shard."""
    if not (origin.run and origin.job) or origin.run_attempt:
        return origin
    same_shard = (
        select(uploads.c.id)
        .join(runs, runs.c.id == uploads.c.run_id)
        .where(
            runs.c.project_id == project_id,
            uploads.c.shard.is_not_distinct_from(origin.shard),
            uploads.c.variant.is_not_distinct_from(origin.variant),
        )
    )
    attempts = (replace(origin, run_attempt=number) for number in count(1))
    return next(
        attempt
        for attempt in attempts
        if not tx.scalar(same_shard.where(runs.c.key_hash == run_key(attempt), uploads.c.job != origin.job))
    )


def get_run(tx: Transaction, project_id: int, run_id: int) -> Run:
    found = _select(tx, [runs.c.project_id == project_id, runs.c.id == run_id], limit=1, offset=0)
    if not found:
        raise NotFoundError(f"The project has no run {run_id}. Look it up in the list of runs.")
    return found[0]


def list_runs(tx: Transaction, project_id: int, wanted: RunFilter, limit: int, offset: int = 0) -> list[Run]:
    """Newest first."""
    return _select(tx, _conditions(project_id, wanted), limit, offset)


def count_runs(tx: Transaction, project_id: int, wanted: RunFilter) -> int:
    return tx.scalar(select(func.count()).select_from(runs).where(*_conditions(project_id, wanted))) or 0


def run_ids(tx: Transaction, project_id: int, wanted: RunFilter) -> list[int]:
    return list(tx.scalars(select(runs.c.id).where(*_conditions(project_id, wanted))))


def first_run_at(tx: Transaction, project_id: int, since: datetime) -> datetime | None:
    query = select(runs.c.at).where(*_conditions(project_id, RunFilter(since=since)))
    first: datetime | None = tx.scalar(query.order_by(runs.c.at).limit(1))
    return first


def window_end(tx: Transaction, project_id: int) -> datetime | None:
    """The time of the newest run, not of the clock, so that a quiet project keeps its verdicts."""
    newest = select(runs.c.at).where(runs.c.project_id == project_id).order_by(runs.c.at.desc()).limit(1)
    end: datetime | None = tx.scalar(newest.where(~runs.c.misdated)) or tx.scalar(newest)
    return end


def _upload_conditions(wanted: RunFilter) -> list[ColumnElement[bool]]:
    of_an_upload = []
    if wanted.branch:
        of_an_upload.append(uploads.c.branch == wanted.branch)
    if wanted.commit:
        of_an_upload.append(uploads.c.commit.startswith(wanted.commit.lower(), autoescape=True))
    if wanted.pull_request:
        of_an_upload.append(uploads.c.pull_request == wanted.pull_request)
    if wanted.with_failures:
        of_an_upload.append(uploads.c.failed > 0)
    if wanted.uploads:
        of_an_upload.append(uploads.c.id.in_(wanted.uploads))
    if wanted.without_uploads:
        of_an_upload.append(uploads.c.id.not_in(wanted.without_uploads))
    if of_a_failure := _failure_conditions(wanted):
        of_an_upload.append(uploads.c.id.in_(select(failures.c.upload_id).where(*of_a_failure)))
    return of_an_upload


def _conditions(project_id: int, wanted: RunFilter) -> list[ColumnElement[bool]]:
    conditions = [runs.c.project_id == project_id]
    if wanted.ids is not None:
        # Written into the statement, since there may be more than either database takes as parameters.
        conditions.append(runs.c.id.in_(bindparam("ids", wanted.ids, expanding=True, literal_execute=True)))
    if wanted.day:
        first, last = (datetime.combine(wanted.day, moment, UTC) for moment in (time.min, time.max))
        conditions.append(runs.c.at.between(first, last))
    if wanted.since:
        conditions.append(runs.c.at >= wanted.since)
    if wanted.before:
        conditions.append(runs.c.at < wanted.before)
    if wanted.env:
        conditions.append(runs.c.env == wanted.env.value)
    if of_an_upload := _upload_conditions(wanted):
        conditions.append(select(uploads.c.id).where(uploads.c.run_id == runs.c.id, *of_an_upload).exists())
    return conditions


def _failure_conditions(wanted: RunFilter) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if wanted.failed_tests:
        conditions.append(failures.c.test_id.in_(wanted.failed_tests))
    if wanted.signature:
        conditions.append(failures.c.signature_id == wanted.signature)
    return conditions


def _select(tx: Transaction, conditions: list[ColumnElement[bool]], limit: int, offset: int) -> list[Run]:
    query = select(runs.c.id, runs.c.env, runs.c.at).where(*conditions)
    rows = tx.execute(query.order_by(runs.c.at.desc(), runs.c.id.desc()).limit(limit).offset(offset)).all()
    shards = defaultdict(list)
    for stored in uploads_of_runs(tx, [row.id for row in rows]):
        shards[stored.upload.run].append(stored)
    return [Run(row.id, Env(row.env), row.at, tuple(shards[row.id])) for row in rows]
