"""Writes a long history in bulk. Sending tens of thousands of uploads one by one would take an hour."""

import hashlib
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from sqlalchemy import Table, func, select

from benchmarks.scale.simulation import (
    ERRORS,
    PROBE_RECORDS,
    PROBE_RUN_RECORD,
    Project,
    Shard,
    as_report,
    failure,
)
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.history import Attempts
from flakeboard.domain.origin import Origin
from flakeboard.domain.parameters import run_key
from flakeboard.junit.reader import read_reports
from flakeboard.services.backend import open_backend
from flakeboard.services.ingest import ingest
from flakeboard.settings import Settings
from flakeboard.store import projects
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows
from flakeboard.store.database import Transaction
from flakeboard.store.results import identities, texts
from flakeboard.store.results.packing import pack_attempts
from flakeboard.store.results.uploads import origin_columns
from flakeboard.store.tables import whole_schema
from flakeboard.store.tables.failures import failures
from flakeboard.store.tables.tests import tests
from flakeboard.store.tables.uploads import packs, runs, uploads
from tests.support.databases import migrate

NAME = "simulated"
RUNS_AT_ONCE = 50
PACKERS = 2


@dataclass(frozen=True)
class _Ids:
    """The stored ids of what the simulation knows by number."""

    project: int
    tests: NDArray[np.int32]
    renamed_tests: NDArray[np.int32]
    signatures: NDArray[np.int32]
    observations: NDArray[np.int32]


@dataclass(frozen=True)
class _Packed:
    origin: Origin
    contents: dict[str, Any]
    data: bytes
    failures: list[tuple[int, int, int, int, int]]  # position, test id, retry, and what `failure` takes


def fill(file: Path, project: Project, count: int) -> None:
    """A new SQLite file with the project's first runs. The very first is uploaded, and adds the tests."""
    with open_backend(Settings(database_url=f"sqlite:///{file}")) as backend:
        for shard in project.run(0):
            ingest(backend, NAME, shard.origin, [("junit.xml", BytesIO(project.report(shard)))])
        with backend.database.write() as tx, ProcessPoolExecutor(PACKERS, get_context("spawn")) as pool:
            ids = _ids(tx, project, count)
            for packed in pool.map(partial(_pack_runs, project, ids), batches(range(1, count), RUNS_AT_ONCE)):
                _add_runs(tx, ids, packed)
            projects.mark_stale(tx, ids.project)


def copy_to_postgres(file: Path, url: str) -> None:
    migrate(url)
    with closing(sqlite3.connect(file)) as source, psycopg.connect(url) as target:
        target.execute("SET session_replication_role = replica")  # SQLite has checked the foreign keys
        for table in whole_schema().sorted_tables:
            columns = ", ".join(f'"{column.name}"' for column in table.c)
            with target.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
                for row in source.execute(f"SELECT {columns} FROM {table.name}"):
                    copy.write_row(row)
            if table.primary_key.columns.keys() == ["id"]:
                sequence = f"pg_get_serial_sequence('{table.name}', 'id')"
                target.execute(f"SELECT setval({sequence}, max(id)) FROM {table.name}")
    with psycopg.connect(url, autocommit=True) as target:
        target.execute("VACUUM ANALYZE")  # as autovacuum would have, over a month
        target.execute("CHECKPOINT")


def _ids(tx: Transaction, project: Project, count: int) -> _Ids:
    project_id = tx.execute(select(tests.c.project_id).limit(1)).scalar_one()
    by_name = {row.name: row.id for row in tx.execute(select(tests.c.name, tests.c.id))}
    first = np.array([by_name[project.names(test, 0)[1]] for test in range(project.tests)], np.int32)
    renamed = first.copy()
    for test in np.flatnonzero(project.renamed_from < count).tolist():
        run = int(project.renamed_from[test])
        report = as_report('<testcase classname="{}" name="{}" />'.format(*project.names(test, run)))
        [read] = read_reports([("junit.xml", BytesIO(report))]).tests
        added = identities.add_tests(tx, project_id, {read.key: read.names}, project.started_at(run))
        renamed[test] = added[read.key]
    signatures = [signature_of(failure(error, 12_345)) for error in ERRORS]
    signature_ids = texts.intern_signatures(tx, project_id, signatures)
    observation_ids = texts.intern_observations(tx, project_id, PROBE_RECORDS)
    return _Ids(
        project_id,
        first,
        renamed,
        np.array([signature_ids[text] for text in signatures], np.int32),
        np.array([observation_ids[text] for text in PROBE_RECORDS], np.int32),
    )


def _pack_runs(project: Project, ids: _Ids, numbers: Sequence[int]) -> list[list[_Packed]]:
    return [[_pack(project, ids, shard) for shard in project.run(number)] for number in numbers]


def _pack(project: Project, ids: _Ids, shard: Shard) -> _Packed:
    is_renamed = shard.run >= project.renamed_from[shard.test]
    test = np.where(is_renamed, ids.renamed_tests[shard.test], ids.tests[shard.test])
    signature = np.zeros(len(test), np.int32)
    signature[list(shard.errors)] = [ids.signatures[error] for error, _ in shard.errors.values()]
    attempts = Attempts(
        test=test,
        outcome=shard.outcome,
        seconds=shard.seconds.astype(np.float32),
        retry=shard.retry,
        signature=signature if shard.errors else None,
        assertions=project.assertions[shard.test] if shard.is_probed else None,
        observation=ids.observations[project.probe_record[shard.test]] if shard.is_probed else None,
    )
    passed, failed, skipped = np.bincount(shard.outcome, minlength=3).tolist()
    contents = {
        "tests": shard.tests,
        "passed": passed,
        "failed": failed,
        "skipped": skipped,
        "seconds": float(shard.seconds.sum()),
        "producers": ["flakeboard" if shard.is_probed else "pytest"],
        "probe": PROBE_RUN_RECORD if shard.is_probed else None,
    }
    failed_rows = [(row, int(test[row]), int(shard.retry[row]), *said) for row, said in shard.errors.items()]
    return _Packed(shard.origin, contents, pack_attempts(attempts), failed_rows)


def _add_runs(tx: Transaction, ids: _Ids, packed: Sequence[Sequence[_Packed]]) -> None:
    run_rows, upload_rows = [], []
    for run_id, run in enumerate(packed, _next_id(tx, runs)):
        origin = run[0].origin
        row = {"id": run_id, "project_id": ids.project, "key_hash": run_key(origin), "env": origin.env.value}
        run_rows.append(row | {"at": origin.started_at, "misdated": False})
        shared = origin_columns(tx, ids.project, origin) | {"project_id": ids.project, "run_id": run_id}
        upload_rows += [shared | _upload_row(shard) for shard in run]
    shards = dict(enumerate((shard for run in packed for shard in run), _next_id(tx, uploads)))
    insert_rows(tx, runs, run_rows)
    insert_rows(tx, uploads, (row | {"id": n} for n, row in zip(shards, upload_rows, strict=True)))
    insert_rows(tx, packs, ({"upload_id": n, "data": shard.data} for n, shard in shards.items()))

    failed = [
        (upload_id, position, test_id, retry, int(ids.signatures[error]), failure(error, number))
        for upload_id, shard in shards.items()
        for position, test_id, retry, error, number in shard.failures
    ]
    parts = (part for *_, said in failed for part in (said.message, said.text) if part)
    text_ids = texts.intern_texts(tx, ids.project, parts)
    names = "upload_id", "position", "test_id", "retry", "signature_id", "message_id", "text_id"
    rows = ((*row, text_ids.get(said.message), text_ids.get(said.text)) for *row, said in failed)
    insert_rows(tx, failures, (dict(zip(names, row, strict=True)) for row in rows))


def _next_id(tx: Transaction, table: Table) -> int:
    return tx.execute(select(func.max(table.c.id))).scalar_one() + 1


def _upload_row(shard: _Packed) -> dict[str, Any]:
    origin = shard.origin
    return shard.contents | {
        "shard": origin.shard,
        "host": origin.host,
        "url": origin.url,
        "fingerprint": hashlib.sha256(f"{origin.run} {origin.shard}".encode()).digest(),
        "received_at": origin.started_at,
        "utc_offset_seconds": 0,
        "files": 1,
        "warnings": [],
        "inner_variants": [],
        "in_order": True,
    }
