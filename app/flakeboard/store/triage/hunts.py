"""Saves and reads hunts and their replays."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import insert, select

from flakeboard.domain.hunts.report import Hunt, HuntReport, Replay
from flakeboard.domain.hunts.result import Tally
from flakeboard.domain.origin import Origin
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.documents import HUNT, ORIGIN
from flakeboard.store.tables.cases import hunts, replays
from flakeboard.store.tables.tests import tests


@dataclass(frozen=True, slots=True)
class HuntFilter:
    ids: Collection[int] | None = None
    hunted_as: str | None = None
    reproduced: bool | None = None


def add_hunt(
    tx: Transaction, project_id: int, test_id: int, report: HuntReport, origin: Origin, now: datetime
) -> int:
    row = insert(hunts).values(
        project_id=project_id,
        test_id=test_id,
        hunted_as=report.test,
        reproduced=report.recipe is not None,
        account=HUNT.dump(report),
        origin=ORIGIN.dump(origin),
        at=now,
    )
    hunt_id: int = tx.execute(row.returning(hunts.c.id)).scalar_one()
    return hunt_id


def add_replay(tx: Transaction, hunt_id: int, tally: Tally, origin: Origin, now: datetime) -> int:
    row = insert(replays).values(hunt_id=hunt_id, origin=ORIGIN.dump(origin), at=now, **asdict(tally))
    replay_id: int = tx.execute(row.returning(replays.c.id)).scalar_one()
    return replay_id


def list_hunts(
    tx: Transaction, project_id: int, wanted: HuntFilter, limit: int, offset: int = 0
) -> list[Hunt]:
    """Newest first."""
    query = select(hunts).where(hunts.c.project_id == project_id)
    if wanted.ids is not None:
        query = query.where(hunts.c.id.in_(wanted.ids))
    if wanted.hunted_as is not None:
        query = query.where(hunts.c.hunted_as == wanted.hunted_as)
    if wanted.reproduced is not None:
        query = query.where(hunts.c.reproduced == wanted.reproduced)
    rows = tx.execute(query.order_by(hunts.c.id.desc()).limit(limit).offset(offset)).all()
    replayed = _replays(tx, [row.id for row in rows])
    return [
        Hunt(
            row.id,
            row.test_id,
            HUNT.load(row.account),
            ORIGIN.load(row.origin),
            row.at,
            tuple(replayed[row.id]),
        )
        for row in rows
    ]


def tests_named(tx: Transaction, project_id: int, names: Collection[str]) -> list[int]:
    query = select(tests.c.id).where(tests.c.project_id == project_id, tests.c.name.in_(names))
    return list(tx.scalars(query))


def _replays(tx: Transaction, hunt_ids: list[int]) -> dict[int, list[Replay]]:
    found = defaultdict(list)
    for batch in batches(hunt_ids):
        for row in tx.execute(select(replays).where(replays.c.hunt_id.in_(batch)).order_by(replays.c.id)):
            tally = Tally(row.failures, row.runs)
            found[row.hunt_id].append(Replay(row.id, tally, ORIGIN.load(row.origin), row.at))
    return found
