"""Loads the history that the analysis reads."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.history import NO_ID, History, Upload
from flakeboard.domain.projects import Project
from flakeboard.domain.window import Window
from flakeboard.store import tests, texts, uploads
from flakeboard.store.database import Transaction


def load_history(tx: Transaction, project: Project, window: Window | None) -> History:
    in_window = [s.upload for s in uploads.uploads_since(tx, project.id, window.start)] if window else []
    joins = tests.joins(tx, project.id)
    attempts = {
        upload_id: joins.apply(stored)
        for upload_id, stored in uploads.load_attempts(tx, [upload.id for upload in in_window])
    }
    return History(
        uploads=in_window,
        attempts=attempts,
        names=tests.get_names(tx, distinct_ids(a.test for a in attempts.values())),
        signatures=texts.signature_texts(tx, distinct_ids(a.signature for a in attempts.values())),
        default_branch=project.default_branch or _reported_default_branch(in_window),
        successors=joins.successors,
    )


def distinct_ids(columns: Iterable[NDArray[np.int32] | None]) -> list[int]:
    seen = np.zeros(NO_ID + 1, np.bool_)
    for column in columns:
        if column is not None and len(column):
            if (size := int(column.max()) + 1) > len(seen):
                seen = np.concatenate([seen, np.zeros(2 * size - len(seen), np.bool_)])
            seen[column] = True
    seen[NO_ID] = False
    return [int(found) for found in np.flatnonzero(seen)]


def _reported_default_branch(in_window: Sequence[Upload]) -> str | None:
    reports = [(u.at, u.origin.default_branch) for u in in_window if u.origin.default_branch]
    return max(reports)[1] if reports else None
