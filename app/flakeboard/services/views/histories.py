"""The latest history of a few tests, read from the packed attempts."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate

from flakeboard.domain.appearances import HISTORY_LENGTH, Appearance, HistoryEntry, appearances, judged
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.origin import Env
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest
from flakeboard.domain.renames.joins import Joins
from flakeboard.store.database import Transaction
from flakeboard.store.results import upload_lists, uploads

# How far back a page looks on each side. A test that runs rarely in a large suite gets a shorter history.
MOST_UPLOADS = 1500
MOST_ATTEMPTS = 2_000_000
MOST_UPLOADS_AT_ONCE = 120

Histories = dict[Env, list[HistoryEntry]]  # oldest first


def recent_histories(
    tx: Transaction,
    project: Project,
    joins: Joins,
    tests: Sequence[AssessedTest],
) -> dict[int, Histories]:
    if not tests:
        return {}
    lineage = lineage_of(joins, (test.id for test in tests))
    until = _last_run_at(tests)
    found = {env: _scan(tx, _within_reach(tx, project, env, until), lineage) for env in Env}
    shown = {upload for side in found.values() for seen in side.values() for upload, _ in seen}
    stored = uploads.get_uploads(tx, shown)
    return {
        test.id: {
            env: list(judged(((stored[u].upload, seen) for u, seen in side[test.id][::-1]), test.assessment))
            for env, side in found.items()
        }
        for test in tests
    }


def plotted_divergence(divergences: Iterable[Divergence]) -> Divergence | None:
    """The one beside which durations are drawn. For the others no history needs loading."""
    timed = [each for each in divergences if each.kind in (DivergenceKind.FASTER, DivergenceKind.HOLLOW)]
    return timed[-1] if timed else None


def lineage_of(joins: Joins, test_ids: Iterable[int]) -> dict[int, int]:
    """Each id that these tests have had, and the test that it belongs to now."""
    return {earlier: test for test in test_ids for earlier in joins.ids_of(test)}


def _last_run_at(tests: Sequence[AssessedTest]) -> datetime | None:
    """Where to look back from, if all of them have stopped running."""
    ends = [test.assessment.last_run_at if test.assessment.stopped_running else None for test in tests]
    return max(filter(None, ends)) if all(ends) else None


def _within_reach(tx: Transaction, project: Project, env: Env, until: datetime | None) -> list[int]:
    sizes = upload_lists.upload_sizes(tx, project.id, env, until, MOST_UPLOADS)
    read_before = accumulate(sizes.values(), initial=0)
    return [upload for upload, total in zip(sizes, read_before, strict=False) if total < MOST_ATTEMPTS]


def _scan(
    tx: Transaction, upload_ids: Sequence[int], lineage: Mapping[int, int]
) -> dict[int, list[tuple[int, Appearance]]]:
    """Each test's latest appearances with their uploads. Both those and `upload_ids` are newest first."""
    found: dict[int, list[tuple[int, Appearance]]] = {test: [] for test in lineage.values()}
    start = 0
    while start < len(upload_ids):
        if not (wanted := [old for old, test in lineage.items() if len(found[test]) < HISTORY_LENGTH]):
            break
        # The first batch is enough for a test that is in every upload. One that is in a shard needs more.
        batch = upload_ids[start : start + min(max(start, HISTORY_LENGTH), MOST_UPLOADS_AT_ONCE)]
        start += len(batch)
        seen = dict(uploads.load_attempts_of(tx, batch, wanted))
        for upload in filter(seen.__contains__, batch):
            for appearance in reversed(appearances(seen[upload], lineage)):
                found[appearance.test].append((upload, appearance))
    return {test: seen[:HISTORY_LENGTH] for test, seen in found.items()}
