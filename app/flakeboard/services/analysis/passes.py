"""One pass of the analysis: load a project's history, judge it, and save the result."""

import gc
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from flakeboard import __version__
from flakeboard.domain.analysis.arrays import Ints, count
from flakeboard.domain.analysis.project import AnalysisPass
from flakeboard.domain.analysis.result import Tallies
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.grouping import resources_worked_on
from flakeboard.domain.errors import FlakeboardError, UnavailableError
from flakeboard.domain.findings import Assessment, Hazard, Verdict
from flakeboard.domain.hazards.search import find_hazards, with_hazards
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.early_verdicts import early_verdicts
from flakeboard.domain.records import findings_in
from flakeboard.domain.renames.turnover import suggest_renames
from flakeboard.domain.retention import cited_signatures
from flakeboard.services.analysis.loading import HistoryReplacedError, read_names_in
from flakeboard.services.backend import Backend
from flakeboard.services.cases.automation import plan_cases, read_cases, save_planned_cases
from flakeboard.services.owners import assign_owners
from flakeboard.services.quarantine.edits import end_finished_quarantines
from flakeboard.store import analyses, assessments, findings, projects
from flakeboard.store.database import Lock, Transaction
from flakeboard.store.results import texts, uploads
from flakeboard.store.triage import allowed_resources

# With fewer attempts in the window, a whole pass is so quick that early verdicts would save nothing.
EARLY_FROM_ATTEMPTS = 500_000

log = logging.getLogger(__name__)


def catch_up(backend: Backend, project: Project) -> Project:
    """Return once the analysis reflects every write so far.

    Callers that arrive during a pass wait for it and then share the next one, so any number of uploads and
    readers cost at most two passes.
    """
    project = _reload(backend, project)
    if not project.stale:
        return project
    if backend.when_analysed:
        return backend.when_analysed(project, None).result()
    with backend.database.exclusively(Lock.ANALYSIS, project.id):
        while True:
            latest = _reload(backend, project)
            if latest.generation != project.generation:
                project = latest  # restored data has versions of its own
            if latest.analysed_version >= project.data_version:
                return latest
            _analyse_or_record_failure(backend, project)


def analyse_unless_taken(backend: Backend, project: Project) -> bool:
    """Whether it ran a pass. It does not if another machine is running one, or just has."""
    with backend.database.if_free(Lock.ANALYSIS, project.id) as is_free:
        if not (is_free and _reload(backend, project).stale):
            return False
        _analyse_or_record_failure(backend, project)
        return True


def record_failure(backend: Backend, project: Project, cause: str) -> UnavailableError:
    """Pages show it until a pass succeeds. Returns the error for those who wait."""
    with backend.write(project) as tx:
        projects.mark_analysis_failed(tx, project.id, cause)
    return UnavailableError(
        f"The analysis failed ({cause}). Nothing is lost and it will be tried again; "
        "the server's log has the details."
    )


def _reload(backend: Backend, project: Project) -> Project:
    with backend.database.read() as tx:
        return projects.get_project(tx, project.id)


def _analyse_or_record_failure(backend: Backend, project: Project) -> None:
    try:
        with suppress(HistoryReplacedError):
            _analyse(backend, project.id)
        # Reference cycles would keep this pass's history in memory until the next pass.
        gc.collect(1)
    except FlakeboardError:
        raise
    except Exception as error:
        log.exception("The analysis of %s failed.", project.name)
        raise record_failure(backend, project, f"{type(error).__name__}: {error}"[:300]) from error


def _analyse(backend: Backend, project_id: int) -> None:
    with backend.database.read() as tx:
        project = projects.get_project(tx, project_id)
        kept = backend.histories.take(tx, project)
        window, history = kept.load(backend.database, tx, project, backend.settings.max_analysed_attempts)
        allowed = [entry.pattern for entry in allowed_resources.list_allowed(tx, project.id)]
        stored = read_cases(tx, project, kept.cases)
        kept.cases = stored.by_json
        cited = texts.signature_texts(tx, cited_signatures(stored.unmerged.values()))
        newest_upload = uploads.newest_upload_id(tx, project.id)
    assign_owners(backend, project)
    begun = AnalysisPass(history, kept.cache)
    hazards = find_hazards(begun.timeline, allowed, resources_worked_on(stored.unmerged.values()))
    if kept.recent_after and begun.timeline.size.sum() >= EARLY_FROM_ATTEMPTS:
        recent = kept.recent_after, newest_upload
        _save_early_verdicts(backend, project, begun, hazards, stored.unmerged.values(), recent)
    analysis = with_hazards(begun.finish(), hazards)
    renames = suggest_renames(analysis.timeline)
    history = replace(history, signatures={**cited, **history.signatures})  # some have left the window
    now = backend.now()
    plan = plan_cases(stored, CaseContext(history, analysis, now, allowed))
    with backend.write(project) as tx:
        if _is_outdated(tx, project):
            backend.histories.put_back(project, kept)
            return
        analyses.save_analysis(tx, project.id, analysis, renames, window, now)
        read_names_in(tx, history)
        assessed = save_planned_cases(tx, project, plan).assessments
        assessments.save_assessments(tx, project.id, assessed)
        assessments.save_verdicts(tx, project.id, _verdicts(analysis.tallies, assessed))
        findings.save_findings(tx, project.id, findings_in(assessed), newest_upload, now)
        end_finished_quarantines(tx, project, now)
        projects.mark_analysed(tx, project.id, project.data_version, __version__)
    backend.histories.put_back(project, kept)


def _is_outdated(tx: Transaction, project: Project) -> bool:
    """Whether this pass is out of date: ids have changed meaning, or another process got further."""
    latest = projects.get_project(tx, project.id)
    is_behind = latest.has_analysed(project.data_version) or latest.early_version > project.data_version
    return is_behind or latest.generation != project.generation


def _save_early_verdicts(
    backend: Backend,
    project: Project,
    begun: AnalysisPass,
    hazards: Mapping[int, tuple[Hazard, ...]],
    cases: Iterable[Case],
    recent_uploads: tuple[int, int],
) -> None:
    after_upload, newest_upload = recent_uploads
    # The last early verdicts' pass was never saved, so cover their uploads too.
    if project.early_version > project.analysed_version:
        after_upload = min(after_upload, project.early_after_upload)
    read = begun.timeline.facts["id"]
    with backend.database.read() as tx:
        # Save nothing if a new upload is older than the window, since this pass did not read it.
        if uploads.count_between(tx, project.id, after_upload, newest_upload) != count(read > after_upload):
            return
        recent = findings.list_findings(tx, project.id, since_upload=after_upload + 1)
        known = set(findings.list_findings(tx, project.id)).difference(recent)
    if early := early_verdicts(begun, hazards, after_upload, known, cases):
        with backend.write(project) as tx:
            if not _is_outdated(tx, project) and analyses.save_early_verdicts(tx, project.id, early):
                projects.mark_early_verdicts(tx, project.id, project.data_version, after_upload)


def _verdicts(tallies: Tallies, assessed: Mapping[int, Assessment]) -> dict[Verdict, Ints]:
    """The tests that have each verdict."""
    order = {verdict: number for number, verdict in enumerate(Verdict)}
    passing, idle = assess_quiet(passed=1, skipped=0), assess_quiet(passed=0, skipped=1)
    has_passed = tallies.counts[:, :, Outcome.PASSED].any(axis=1)
    numbers = np.where(has_passed, order[passing.verdict], order[idle.verdict])
    numbers[tallies.test.searchsorted(list(assessed))] = [order[each.verdict] for each in assessed.values()]
    return {verdict: tallies.test[numbers == number] for verdict, number in order.items()}
