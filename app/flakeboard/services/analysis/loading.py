"""Loads the history that the analysis reads."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from flakeboard.domain.history import NO_ID, History, Integers, LazyNames, SparseIds, Upload, presence
from flakeboard.domain.imported_variants import with_live_variants
from flakeboard.domain.names import TestName
from flakeboard.domain.projects import Project
from flakeboard.domain.window import Window
from flakeboard.store import projects
from flakeboard.store.database import Database, Transaction
from flakeboard.store.results import cached, tests, texts, uploads


class HistoryReplacedError(Exception):
    """A backup was restored after the history was loaded, so its ids may now mean other tests."""


def load_history(database: Database, tx: Transaction, project: Project, window: Window | None) -> History:
    """Its names are read later, each time in a new transaction, so ask for none while one is open."""
    in_window = uploads.bare_uploads_since(tx, project.id, window.start) if window else []
    joins = tests.joins(tx, project.id)
    attempts = uploads.load_lean_attempts(tx, [upload.id for upload in in_window], joins)
    restored = cached.load_cached(tx, attempts, joins)
    held = presence([*(each.test for each in attempts.values()), *restored.values()])
    return History(
        uploads=with_live_variants(in_window, attempts),
        attempts=attempts,
        names=LazyNames(held, partial(_look_up_names, database, project)),
        signatures=texts.signature_texts(tx, distinct_ids(each.signature for each in attempts.values())),
        default_branch=project.default_branch or _reported_default_branch(in_window),
        successors=joins.successors,
        cached=restored,
    )


def read_names_in(tx: Transaction, history: History) -> None:
    """From now on. A second transaction could wait behind a restore that is waiting for this one."""
    if isinstance(history.names, LazyNames):
        history.names.look_up = partial(tests.get_names, tx)


def _look_up_names(database: Database, project: Project, test_ids: list[int]) -> dict[int, TestName]:
    with database.read() as tx:
        if projects.get_project(tx, project.id).generation != project.generation:
            raise HistoryReplacedError
        return tests.get_names(tx, test_ids)


def distinct_ids(columns: Iterable[Integers | SparseIds | None]) -> list[int]:
    whole, sparse = [], [np.zeros(0, np.int32)]
    for column in columns:
        if isinstance(column, SparseIds):
            sparse.append(column.ids.astype(np.int32))
        elif column is not None:
            whole.append(column)
    held = presence([*whole, np.concatenate(sparse)])
    held[NO_ID] = False
    return list(np.flatnonzero(held).tolist())


def _reported_default_branch(in_window: Sequence[Upload]) -> str | None:
    reports = [(u.at, u.origin.default_branch) for u in in_window if u.origin.default_branch]
    return max(reports)[1] if reports else None
