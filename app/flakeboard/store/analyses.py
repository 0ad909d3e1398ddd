"""Saves and reads what the last analysis said of a project as a whole."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Row, delete, insert, select, update

from flakeboard.domain.analysis.result import Analysis, Overview, Tallies
from flakeboard.domain.quarantine.early_verdicts import EarlyVerdicts
from flakeboard.domain.renames.matching import Rename
from flakeboard.domain.window import Window
from flakeboard.store.database import Transaction
from flakeboard.store.results.packing import pack_columns, unpack_columns
from flakeboard.store.tables.analyses import analyses

_AS_JSON = TypeAdapter(Overview)
_RENAMES_AS_JSON = TypeAdapter(list[Rename])
_EARLY_AS_JSON = TypeAdapter(EarlyVerdicts)
_LAST = select(*analyses.c["project_id", "finished_at", "window_start", "window_end", "capped", "overview"])
_COUNTS = [f"{env}_{outcome}" for env in ("ci", "local") for outcome in ("passed", "failed", "skipped")]


@dataclass(frozen=True, slots=True)
class LastAnalysis:
    finished_at: datetime | None  # None before the first
    window: Window | None  # None with no runs
    overview: Overview


def save_analysis(
    tx: Transaction,
    project_id: int,
    analysis: Analysis,
    renames: list[Rename],
    window: Window | None,
    now: datetime,
) -> None:
    counts = analysis.tallies.counts.reshape(-1, len(_COUNTS)).T
    columns = {"test": np.diff(analysis.tallies.test, prepend=0), **dict(zip(_COUNTS, counts, strict=True))}
    tx.execute(delete(analyses).where(analyses.c.project_id == project_id))
    tx.execute(
        insert(analyses).values(
            project_id=project_id,
            finished_at=now,
            window_start=window and window.start,
            window_end=window and window.end,
            capped=bool(window and window.capped),
            overview=_AS_JSON.dump_json(analysis.overview).decode(),
            suggested_renames=_RENAMES_AS_JSON.dump_json(renames).decode(),
            tallies=pack_columns(columns | {"cached": analysis.tallies.cached}),
        )
    )


def save_early_verdicts(tx: Transaction, project_id: int, early: EarlyVerdicts) -> bool:
    """Stores them until the next analysis is saved. Returns False if the project has no analysis yet."""
    body = _EARLY_AS_JSON.dump_json(early, exclude_defaults=True).decode()
    own = update(analyses).where(analyses.c.project_id == project_id)
    return tx.execute(own.values(early_verdicts=body)).rowcount > 0


def early_verdicts(tx: Transaction, project_id: int, upload_id: int) -> EarlyVerdicts | None:
    """If there are any that hold for this upload."""
    stored = tx.scalar(select(analyses.c.early_verdicts).where(analyses.c.project_id == project_id))
    early = _EARLY_AS_JSON.validate_json(stored) if stored else None
    return early if early and upload_id > early.after_upload else None


def last_analysis(tx: Transaction, project_id: int) -> LastAnalysis:
    row = tx.execute(_LAST.where(analyses.c.project_id == project_id)).first()
    return _as_last(row) if row else LastAnalysis(None, None, Overview())


def last_analyses(tx: Transaction) -> dict[int, LastAnalysis]:
    """By project, for those that have had one."""
    return {row.project_id: _as_last(row) for row in tx.execute(_LAST)}


def _as_last(row: Row[Any]) -> LastAnalysis:
    window = Window(row.window_start, row.window_end, row.capped) if row.window_end else None
    return LastAnalysis(row.finished_at, window, _AS_JSON.validate_json(row.overview))


def last_suggested_renames(tx: Transaction, project_id: int) -> list[Rename]:
    stored = tx.scalar(select(analyses.c.suggested_renames).where(analyses.c.project_id == project_id))
    return _RENAMES_AS_JSON.validate_json(stored or "[]")


def last_tallies(tx: Transaction, project_id: int) -> Tallies:
    data = tx.scalar(select(analyses.c.tallies).where(analyses.c.project_id == project_id))
    if data is None:
        return Tallies(np.empty(0, np.int32), np.empty((0, 2, 3), np.int32), np.empty(0, np.bool_))
    columns = unpack_columns(data)
    counts = np.stack([columns[name] for name in _COUNTS], axis=1).astype(np.int32)
    cached = columns.get("cached", np.zeros(len(counts), np.int8)) > 0  # release 0.1.0 wrote none
    return Tallies(np.cumsum(columns["test"], dtype=np.int32), counts.reshape(-1, 2, 3), cached)
