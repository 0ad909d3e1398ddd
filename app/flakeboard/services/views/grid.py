"""Tests by runs. One grid holds one side only, since mixing CI and local runs hides streaks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flakeboard.domain.appearances import Appearance, appearances, judged, worst
from flakeboard.domain.findings import Mark
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Run
from flakeboard.services.backend import Backend
from flakeboard.services.tests import assessed_by_id, with_assessments
from flakeboard.services.views.histories import lineage_of
from flakeboard.store import analyses
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, runs, tests, uploads
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.results.tests import TestFilter, TestOrder

COLUMNS = 48
ROWS = 40

Row = tuple[AssessedTest, dict[int, Mark]]  # marks by run


@dataclass(frozen=True, slots=True)
class Grid:
    env: Env
    runs: list[Run]  # oldest first
    older: bool  # whether there are runs before these
    variants: list[str]  # to choose from
    outages: set[int]  # runs
    rows: list[Row]
    total: int  # rows


def build_grid(
    backend: Backend,
    project: Project,
    wanted: RunFilter,
    search: str,
    variant: str,
    *,
    skip_runs: int,
    skip_rows: int,
) -> Grid:
    """The rows are the tests that match `search`, or else those that failed in these runs, outages aside."""
    with backend.database.read() as tx:
        overview = analyses.last_analysis(tx, project.id).overview
        env = wanted.env or (Env.LOCAL if overview.local_runs and not overview.ci_runs else Env.CI)
        found = runs.list_runs(tx, project.id, replace(wanted, env=env), COLUMNS + 1, skip_runs)
        variants = {stored.upload.origin.variant for run in found for stored in run.uploads} | {variant}
        columns = [part for run in found[:COLUMNS][::-1] if (part := _in_variant(run, variant)).uploads]
        shown = {stored.upload.id: stored.upload for run in columns for stored in run.uploads}
        if search.strip() and columns:
            named = TestFilter(search=search)
            total = sum(tests.count_by_verdict(tx, project.id, named).values())
            matches = tests.list_tests(tx, project.id, named, TestOrder.IMPACT, ROWS, skip_rows)
            listed = with_assessments(tx, project, matches)
        else:
            ids = failure_groups.failing_tests(
                tx, shown.keys() - {outage.upload for outage in overview.outages}
            )
            total = len(ids)
            listed = list(assessed_by_id(tx, project, ids[skip_rows : skip_rows + ROWS]).values())
        rows = _rows(tx, project, listed, shown)
    outages = {outage.run for outage in overview.outages}
    return Grid(env, columns, len(found) > COLUMNS, sorted(filter(None, variants)), outages, rows, total)


def _in_variant(run: Run, variant: str) -> Run:
    kept = tuple(stored for stored in run.uploads if not variant or stored.upload.origin.variant == variant)
    return replace(run, uploads=kept)


def _rows(
    tx: Transaction, project: Project, listed: Sequence[AssessedTest], shown: dict[int, Upload]
) -> list[Row]:
    lineage = lineage_of(tests.joins(tx, project.id), (test.id for test in listed))
    seen: dict[int, list[tuple[Upload, Appearance]]] = defaultdict(list)
    for upload_id, attempts in uploads.load_attempts_of(tx, shown if listed else (), list(lineage)):
        for appearance in appearances(attempts, lineage):
            seen[appearance.test].append((shown[upload_id], appearance))
    rows = []
    for test in listed:
        marks: dict[int, Mark] = {}
        for entry in judged(seen[test.id], test.assessment):
            marks[entry.upload.run] = worst([entry.mark, marks.get(entry.upload.run, entry.mark)])
        rows.append((test, marks))
    return rows
