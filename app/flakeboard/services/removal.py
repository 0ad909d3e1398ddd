"""Removes data: runs past their retention, a bad run, a whole project."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from flakeboard.domain import retention
from flakeboard.domain.cases.case import Authorship, Case
from flakeboard.domain.cases.summary import without_run
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.projects import Project
from flakeboard.domain.renames.joins import Joins
from flakeboard.services.backend import Backend
from flakeboard.services.projects import list_projects
from flakeboard.store import projects
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import attachments, cached, removal, runs, tests, uploads
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage import cases

RUNS_A_TRANSACTION = 200  # so that uploads can get the lock during a long deletion

ROUND_SECONDS = 6 * 3600

log = logging.getLogger(__name__)


def change_retention(backend: Backend, project: Project, days: int) -> None:
    retention.check_retention(days)
    with backend.write(project) as tx:
        projects.save_retention(tx, project.id, days)


def remove_expired_runs(backend: Backend, project: Project) -> int:
    """Returns how many went. No verdict changes, since runs in the window always stay."""
    cutoff = retention.arrival_cutoff(project.retention_days, backend.now())
    with backend.database.read() as tx:
        end = runs.window_end(tx, project.id)
        if cutoff is None or end is None:
            return 0
        expired = removal.expired_runs(tx, project.id, end - timedelta(days=project.window_days), cutoff)
        if expired:
            cited = _cited_runs(tx, project.id)
            expired = [run for run in expired if run not in cited]
    for batch in batches(expired, RUNS_A_TRANSACTION):
        with backend.write(project) as tx:
            # Someone may have linked one of them since.
            removal.delete_runs(
                tx, project.id, set(batch) - retention.linked_runs(cases.all_cases(tx, project.id))
            )
    if expired:
        _remove_leftovers(backend, project)
    return len(expired)


def delete_run(backend: Backend, project: Project, run_id: int) -> None:
    with backend.write(project, reanalyse=True) as tx:
        runs.get_run(tx, project.id, run_id)
        joins = tests.joins(tx, project.id)

        def failing_runs(case: Case, among: tuple[int, ...] | None = None) -> int:
            ids = tuple(each for test in case.tests for each in joins.ids_of(test))
            return runs.count_runs(tx, project.id, RunFilter(ids=among, failed_tests=ids))

        about_failures = (case for case in cases.unmerged_cases(tx, project.id) if case.kind.about_failures)
        affected = {case.id: case for case in about_failures if failing_runs(case, (run_id,))}
        removal.delete_runs(tx, project.id, [run_id])
        projects.start_generation(tx, project.id)
        by = Authorship(backend.now(), automatic=True)
        changes = [without_run(case, run_id, failing_runs(case) > 0, by) for case in affected.values()]
        cases.save_changes(tx, project.id, changes, affected)
    _remove_leftovers(backend, project)


def delete_project(backend: Backend, project: Project, confirmation: str) -> None:
    if confirmation.strip() != project.name:
        raise InvalidError(f"Nothing was deleted. To confirm, give the project's name: {project.name}")
    with backend.write(project) as tx:
        removal.delete_project(tx, project.id)


def _cited_runs(tx: Transaction, project_id: int) -> set[int]:
    every_case = cases.all_cases(tx, project_id)
    cited = retention.cited_uploads(every_case, cases.all_events(tx, project_id))
    evidence = uploads.get_uploads(tx, cited | removal.latest_failures_of_cases(tx, project_id))
    return retention.linked_runs(every_case) | {stored.upload.run for stored in evidence.values()}


@dataclass(slots=True)
class _InPacks:
    """The ids that packs hold, which no foreign key protects."""

    tests: set[int] = field(default_factory=set)
    observations: set[int] = field(default_factory=set)
    newest_upload: int = 0

    def read_on(self, tx: Transaction, project_id: int) -> None:
        upload_ids = removal.upload_ids_after(tx, project_id, self.newest_upload)
        for restored in cached.load_cached(tx, upload_ids, Joins({})).values():
            self.tests.update(restored.tolist())
        for upload_id, attempts in uploads.load_attempts(tx, upload_ids):
            self.newest_upload = upload_id
            self.tests.update(attempts.test.tolist())
            if attempts.observation is not None:
                self.observations.update(attempts.observation.tolist())


def _remove_leftovers(backend: Backend, project: Project) -> None:
    """Tests, texts and attached files that no run holds any more."""
    used = _InPacks()
    with backend.database.read() as tx:
        used.read_on(tx, project.id)  # the long part, while uploads go on
    with backend.write(project, reanalyse=True) as tx:
        used.read_on(tx, project.id)
        projects.start_generation(tx, project.id)  # or a pass under way would save what is about to go
        removal.delete_unused_tests(tx, project.id, used.tests)
        cited = retention.cited_signatures(cases.all_cases(tx, project.id))
        removal.delete_unused_texts(tx, project.id, kept_signatures=cited)
        removal.delete_unused_observations(tx, project.id, used.observations)
        attachments.delete_unused_files(tx, project.id)


@contextmanager
def retention_in_background(backend: Backend) -> Iterator[None]:
    stopping = threading.Event()
    # Not waited for at the end: each of its steps is a transaction, and the next round finishes the rest.
    threading.Thread(target=_work, args=(backend, stopping), name="housekeeper", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def apply_retention(backend: Backend) -> None:
    """One round. A fault in one project must not let the others grow for ever."""
    for project in list_projects(backend):
        try:
            if removed := remove_expired_runs(backend, project):
                log.info("Removed expired runs.", extra={"project": project.name, "runs": removed})
        except Exception:
            log.exception("Could not remove expired runs.", extra={"project": project.name})


def _work(backend: Backend, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            apply_retention(backend)
        except Exception:
            log.exception("Could not look for expired runs.")
        stopping.wait(ROUND_SECONDS)
