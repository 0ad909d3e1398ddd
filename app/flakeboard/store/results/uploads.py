"""Queries about uploads and their packed attempts."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import JSON, ColumnElement, Select, Text, bindparam, cast, func, insert, select, update

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.history import Attempts, Upload
from flakeboard.domain.origin import Env, Origin, Trigger
from flakeboard.domain.records import Contents, Counts, StoredUpload
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results.packing import pack_attempts, pack_ids, picking_unpacker, unpack_attempts
from flakeboard.store.results.texts import intern_texts, texts_by_id
from flakeboard.store.tables.uploads import packs, runs, uploads

_ORIGIN_FIELDS = [field.name for field in fields(Origin)]
_ENV, _TRIGGER, _ANCESTORS, _MERGED, _STARTED_AT = map(
    _ORIGIN_FIELDS.index, ("env", "trigger", "ancestors", "merged_pull_requests", "started_at")
)
_ORIGIN_COLUMNS = ["ancestors_id" if name == "ancestors" else name for name in _ORIGIN_FIELDS]
_FACTS = (
    "id",
    "run_id",
    "received_at",
    "utc_offset_seconds",
    "inner_variants",
    "in_order",
    "marked_outage",
    "producers",
)
_CONTENTS = (
    "tests",
    "passed",
    "failed",
    "skipped",
    "seconds",
    "files",
    "warnings",
    "cached",
    "cached_failures",
    "file_names",
)
_ENVS = {env.value: env for env in Env}
_TRIGGERS = {None: None} | {trigger.value: trigger for trigger in Trigger}


def _columns(*names: str) -> list[ColumnElement[Any]]:
    """With JSON left as text, for `_decoded`."""
    return [cast(each, Text) if isinstance(each.type, JSON) else each for each in uploads.c[names]]


def _selecting(*names: str) -> Select[Any]:
    run = runs.alias()
    columns = *_columns(*names), run.c.at, *_columns(*_FACTS, *_ORIGIN_COLUMNS)
    return select(*columns).join_from(uploads, run, run.c.id == uploads.c.run_id).order_by(uploads.c.id)


_SIZED_UPLOADS = _selecting("passed", "failed", "skipped")
_STORED_UPLOADS = _selecting(*_CONTENTS)
_PACKS = (
    select(packs.c.upload_id, packs.c.data)
    .where(packs.c.upload_id.in_(bindparam("ids")))
    .order_by(packs.c.upload_id)
)
_PACKS_AT_ONCE = 200

_Ancestors = Mapping[int | None, tuple[str, ...]]  # by the id of their text


def origin_columns(tx: Transaction, project_id: int, origin: Origin) -> dict[str, Any]:
    row = {name: getattr(origin, name) for name in _ORIGIN_FIELDS if name != "ancestors"}
    text = json.dumps(origin.ancestors, separators=(",", ":"))
    return row | {"ancestors_id": intern_texts(tx, project_id, [text])[text] if origin.ancestors else None}


def add_upload(
    tx: Transaction,
    *,
    project_id: int,
    run_id: int,
    fingerprint: bytes,
    origin: Origin,
    received_at: datetime,
    contents: Contents,
    attempts: Attempts,
    cached: NDArray[np.int32],
    inner_variants: Iterable[str],
    in_order: bool,
    probe: str | None,
) -> int:
    offset = origin.started_at.utcoffset() if origin.started_at else None
    row = {
        **origin_columns(tx, project_id, origin),
        **asdict(contents.attempts),
        "project_id": project_id,
        "run_id": run_id,
        "fingerprint": fingerprint,
        "received_at": received_at,
        "utc_offset_seconds": None if offset is None else int(offset.total_seconds()),
        "tests": contents.tests,
        "cached": contents.cached,
        "cached_failures": contents.cached_failures,
        "seconds": contents.seconds,
        "files": contents.files,
        "file_names": contents.file_names,
        "producers": contents.producers,
        "warnings": contents.warnings,
        "inner_variants": list(inner_variants),
        "in_order": in_order,
        "probe": probe,
    }
    upload_id: int = tx.execute(insert(uploads).returning(uploads.c.id), row).scalar_one()
    packed = {"data": pack_attempts(attempts), "cached": pack_ids(cached) if len(cached) else None}
    tx.execute(insert(packs), {"upload_id": upload_id, **packed})
    return upload_id


def find_by_fingerprint(tx: Transaction, project_id: int, fingerprint: bytes) -> StoredUpload | None:
    found = _select(tx, uploads.c.project_id == project_id, uploads.c.fingerprint == fingerprint)
    return found[0] if found else None


def get_upload(tx: Transaction, project_id: int, upload_id: int) -> StoredUpload:
    found = _select(tx, uploads.c.project_id == project_id, uploads.c.id == upload_id)
    if not found:
        raise NotFoundError(f"The project has no upload {upload_id}. Look it up in its run.")
    return found[0]


def get_uploads(tx: Transaction, upload_ids: Iterable[int]) -> dict[int, StoredUpload]:
    return {s.upload.id: s for batch in batches(upload_ids) for s in _select(tx, uploads.c.id.in_(batch))}


def runs_of(tx: Transaction, upload_ids: Iterable[int]) -> dict[int, int]:
    query = select(uploads.c.id, uploads.c.run_id)
    rows = (row for batch in batches(upload_ids) for row in tx.execute(query.where(uploads.c.id.in_(batch))))
    return {row.id: row.run_id for row in rows}


def uploads_of_runs(tx: Transaction, run_ids: Iterable[int]) -> list[StoredUpload]:
    return [stored for batch in batches(run_ids) for stored in _select(tx, uploads.c.run_id.in_(batch))]


def uploads_since(tx: Transaction, project_id: int, start: datetime) -> list[StoredUpload]:
    """The uploads of every run that began at `start` or later, so that no run is cut in half."""
    return _select(tx, _since(project_id, start))


def sized_uploads_since(
    tx: Transaction, project_id: int, start: datetime, after: int
) -> list[tuple[Upload, int]]:
    """As `uploads_since`, each with its number of attempts. Only runs with an upload later than `after`."""
    later = uploads.alias()
    grown = select(later.c.run_id).where(later.c.project_id == project_id, later.c.id > after)
    wanted = uploads.c.run_id.in_(grown) if after else _since(project_id, start)
    rows = tx.execute(_SIZED_UPLOADS.where(wanted)).all()
    ancestors = _ancestors(tx, rows)
    return [(_upload(row[3:], ancestors), sum(row[:3])) for row in rows]


def _since(project_id: int, start: datetime) -> ColumnElement[bool]:
    return uploads.c.run_id.in_(select(runs.c.id).where(runs.c.project_id == project_id, runs.c.at >= start))


def run_has_same_tests(
    tx: Transaction, run_id: int, variant: str | None, attempts: Attempts, tests: int
) -> bool:
    """Whether the run already holds exactly these tests under the same variant."""
    alike = select(uploads.c.id).where(
        uploads.c.run_id == run_id, uploads.c.variant.is_not_distinct_from(variant), uploads.c.tests == tests
    )
    mine = np.sort(attempts.test[attempts.retry == 0])
    return any(
        np.array_equal(mine, np.sort(other.test[other.retry == 0]))
        for _, other in load_attempts(tx, tx.scalars(alike.limit(_PACKS_AT_ONCE)).all())
    )


def latest_upload_ids(tx: Transaction, project_id: int, limit: int) -> list[int]:
    query = select(uploads.c.id).where(uploads.c.project_id == project_id)
    return list(tx.scalars(query.order_by(uploads.c.id.desc()).limit(limit)))


def count_between(tx: Transaction, project_id: int, after: int, until: int) -> int:
    """By their ids."""
    between = uploads.c.project_id == project_id, uploads.c.id > after, uploads.c.id <= until
    return tx.scalar(select(func.count()).where(*between)) or 0


def newest_upload_id(tx: Transaction, project_id: int) -> int:
    return tx.scalar(select(func.max(uploads.c.id)).where(uploads.c.project_id == project_id)) or 0


def load_attempts(tx: Transaction, upload_ids: Iterable[int]) -> Iterator[tuple[int, Attempts]]:
    """Each upload's attempts as stored: renamed tests still have their old ids."""
    return ((upload_id, unpack_attempts(data)) for upload_id, data in load_packs(tx, upload_ids))


def load_attempts_of(
    tx: Transaction, upload_ids: Iterable[int], test_ids: Sequence[int]
) -> Iterator[tuple[int, Attempts]]:
    """Only these tests' attempts, and only the uploads that have any."""
    unpack = picking_unpacker(test_ids)
    for upload_id, data in load_packs(tx, upload_ids):
        if attempts := unpack(data):
            yield upload_id, attempts


def load_packs(tx: Transaction, upload_ids: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    for batch in batches(upload_ids, _PACKS_AT_ONCE):
        yield from tx.execute(_PACKS, {"ids": batch}).all()


def probe_records(tx: Transaction, upload_ids: Iterable[int]) -> dict[int, str]:
    """The probe's record of the run as a whole, for those uploads that have one."""
    query = select(uploads.c.id, uploads.c.probe).where(uploads.c.probe.is_not(None))
    rows = (row for batch in batches(upload_ids) for row in tx.execute(query.where(uploads.c.id.in_(batch))))
    return {row.id: row.probe for row in rows}


def move_upload(tx: Transaction, project_id: int, upload_id: int, run_id: int, origin: Origin) -> None:
    """Its fingerprint stays, so that sending it again as it first came is still a duplicate."""
    changes = {**origin_columns(tx, project_id, origin), "run_id": run_id}
    tx.execute(update(uploads).where(uploads.c.id == upload_id), changes)


def mark_outage(tx: Transaction, upload_id: int, outage: bool | None) -> None:
    tx.execute(update(uploads).where(uploads.c.id == upload_id).values(marked_outage=outage))


def _select(tx: Transaction, *conditions: ColumnElement[bool]) -> list[StoredUpload]:
    rows = tx.execute(_STORED_UPLOADS.where(*conditions)).all()
    ancestors = _ancestors(tx, rows)
    return [_stored(row, ancestors) for row in rows]


def _ancestors(tx: Transaction, rows: Iterable[Sequence[Any]]) -> _Ancestors:
    ids = {row[_ANCESTORS - len(_ORIGIN_COLUMNS)] for row in rows} - {None}
    return {None: ()} | {text_id: _decoded(text) for text_id, text in texts_by_id(tx, ids).items()}


def _stored(row: Sequence[Any], ancestors: _Ancestors) -> StoredUpload:
    tests, passed, failed, skipped, seconds, files, warnings, cached, cached_failures, names, *rest = row
    attempts = Counts(passed, failed, skipped)
    upload = _upload(rest, ancestors)
    contents = Contents(
        tests,
        attempts,
        seconds,
        files,
        upload.producers,
        _decoded(warnings),
        cached,
        cached_failures,
        _decoded(names),
    )
    return StoredUpload(upload, contents)


def _upload(row: Sequence[Any], ancestors: _Ancestors) -> Upload:
    (
        run_at,
        upload_id,
        run,
        received_at,
        offset,
        inner_variants,
        in_order,
        marked_outage,
        producers,
        *origin,
    ) = row
    origin[_ENV], origin[_TRIGGER] = _ENVS[origin[_ENV]], _TRIGGERS[origin[_TRIGGER]]
    origin[_ANCESTORS], origin[_MERGED] = ancestors[origin[_ANCESTORS]], _decoded(origin[_MERGED])
    if offset and origin[_STARTED_AT]:
        origin[_STARTED_AT] = origin[_STARTED_AT].astimezone(timezone(timedelta(seconds=offset)))
    return Upload(
        upload_id,
        run,
        Origin(*origin),
        received_at,
        _decoded(inner_variants),
        in_order,
        marked_outage,
        run_at,
        _decoded(producers),
    )


@lru_cache(maxsize=64)
def _decoded(json_list: str) -> tuple[Any, ...]:
    """Shards repeat each other's lists, and commits each other's ancestors. One copy serves them all."""
    return tuple([intern(item) if isinstance(item, str) else item for item in json.loads(json_list)])
