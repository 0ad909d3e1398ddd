"""Judges the failures of one upload: how each is sorted, and whether a quarantine excuses it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.findings import Assessment, DivergenceKind, HazardKind, Verdict
from flakeboard.domain.history import Attempts, Upload
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.excusing import (
    FailingTest,
    GateDecision,
    Group,
    decide,
    group_of,
    informative_signatures,
)
from flakeboard.domain.quarantine.record import Quarantine, Ruling, current
from flakeboard.domain.quarantine.upload_outcomes import failed_tests, outcomes_in
from flakeboard.domain.records import AssessedTest, Finding, StoredUpload, Test
from flakeboard.services.backend import Backend
from flakeboard.services.quarantine.gate_history import GateHistory
from flakeboard.services.tests import with_assessments
from flakeboard.store import analyses, assessments, findings
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests, texts, uploads
from flakeboard.store.triage import quarantines

_GREEN_BUT_WRONG = (DivergenceKind.HOLLOW.value, *(kind.value for kind in HazardKind))


@dataclass(frozen=True, slots=True)
class JudgedTest:
    test: AssessedTest
    failing: FailingTest
    group: Group
    decision: GateDecision
    quarantine: Quarantine | None  # if one is active


@dataclass(frozen=True, slots=True)
class UploadJudgement:
    run: int
    failures: list[JudgedTest]  # what keeps the run red first
    outage: str | None
    tests_never_reached: int
    introduced: list[tuple[Test, Finding]]
    cached_failures: int  # which are never excused, since the upload holds no attempt to judge


def judge_upload(backend: Backend, project: Project, upload_id: int, *, gate: bool) -> UploadJudgement:
    """Let the analysis catch up first. With `gate`, each ruling is stored with its quarantine."""
    now = backend.now()
    with backend.database.read() as tx:
        stored = uploads.get_upload(tx, project.id, upload_id)
        early = analyses.early_verdicts(tx, project.id, upload_id)
        overview = analyses.last_analysis(tx, project.id).overview
        if early:
            overview = replace(overview, default_branch=early.default_branch, outages=early.outages)
        past = GateHistory(tx, project.id, stored.upload, tests.joins(tx, project.id), overview)
        found = _sort(project, stored, past, now, early.assessments if early else {})
        if not early:  # there are early verdicts only where nothing is introduced
            found = replace(found, introduced=_introduced(tx, project, past))
    red = [each for each in found.failures if each.failing.outcome.red]
    passes = all(each.decision.ground.excuses for each in red)
    rulings = [
        Ruling(
            each.quarantine.id,
            upload_id,
            each.decision.ground,
            each.decision.why,
            each.decision.signature,
            now,
        )
        for each in red
        if each.quarantine
        and (passes or not each.decision.ground.excuses)  # an excuse counts only if the run then passed
    ]
    if gate and rulings and not found.tests_never_reached:
        with backend.write(project) as tx:
            quarantines.add_rulings(tx, upload_id, rulings)
    return found


def judge_together(
    tx: Transaction, project: Project, of_a_change: Sequence[StoredUpload], now: datetime
) -> dict[int, UploadJudgement]:
    """By upload. Each is judged against all runs of the change, and only its failures are."""
    overview, joins = analyses.last_analysis(tx, project.id).overview, tests.joins(tx, project.id)
    packs: dict[int, tuple[Upload, Attempts]] = {}
    found = {}
    for each in of_a_change:
        past = GateHistory(
            tx, project.id, each.upload, joins, overview, with_hindsight=True, shared_packs=packs
        )
        found[each.upload.id] = _sort(project, each, past, now, {})
    return found


def _sort(
    project: Project, stored: StoredUpload, past: GateHistory, now: datetime, early: Mapping[int, Assessment]
) -> UploadJudgement:
    upload = stored.upload
    outage = next((each.summary for each in past.overview.outages if each.upload == upload.id), None)
    judged = sorted(_judge(past.tx, project, past, outage is not None, now, early), key=_concern)
    # The probe reports whether the run finished, so it need not be inferred.
    unreached = 0 if uploads.probe_records(past.tx, [upload.id]) else past.tests_never_reached()
    return UploadJudgement(upload.run, judged, outage, unreached, [], stored.contents.cached_failures)


def _concern(judged: JudgedTest) -> tuple[bool, bool, int]:
    return not judged.failing.outcome.red, judged.decision.ground.excuses, list(Group).index(judged.group)


def _judge(
    tx: Transaction,
    project: Project,
    past: GateHistory,
    in_outage: bool,
    now: datetime,
    early: Mapping[int, Assessment],
) -> Iterator[JudgedTest]:
    attempts = past.attempts()
    failed = failed_tests(attempts)
    if not failed:
        return
    assessed = {t.id: t for t in with_assessments(tx, project, list(tests.get_tests(tx, failed).values()))}
    assessed |= {test: replace(assessed[test], assessment=early[test]) for test in failed if test in early}
    every_name = (each for test in failed for each in past.joins.ids_of(test))
    held = current(quarantines.quarantines_of_tests(tx, project.id, every_name), past.joins.survivor, now)
    active = {test: quarantine for test, quarantine in held.items() if quarantine.is_active(now)}
    shown = {
        place: each for place, each in outcomes_in(past.upload, attempts, failed).items() if each.signatures
    }
    said = texts.signature_texts(tx, {one for each in shown.values() for one in each.signatures})
    flakes = active.keys() | {test for test in failed if assessed[test].assessment.verdict is Verdict.FLAKY}
    streaks = past.streaks(
        {place: each for place, each in shown.items() if place[0] in flakes and not each.passed},
        any_failure={test for test, quarantine in active.items() if quarantine.any_failure},
    )
    changes = past.this_change(shown, {test: each.assessment for test, each in assessed.items()})
    for (test_id, variant), outcome in shown.items():
        test = assessed[test_id]
        signatures = informative_signatures(outcome, said)
        failing = FailingTest(
            outcome,
            variant,
            signatures,
            test.assessment,
            changes[test_id, variant],
            test.names.is_collection_error,
            in_outage,
        )
        if streak := streaks.get((test_id, variant)):
            failing = replace(failing, streak=streak, retries=past.retries(test_id, test.assessment, streak))
        decision = decide(failing, held.get(test_id), now)
        yield JudgedTest(test, failing, group_of(failing, decision), decision, active.get(test_id))


def _introduced(tx: Transaction, project: Project, past: GateHistory) -> list[tuple[Test, Finding]]:
    """The hollow passes and hazards that this upload shows, and that are new.

    One is new unless merged code has shown it before. So running a pull request again does not make it old,
    and somebody else's does not count against this one. A hollow pass takes several runs to tell, and is
    also new in the upload with which it comes to light.
    """
    here = past.upload.id
    candidates = {finding.test for finding in findings.list_findings(tx, project.id, _GREEN_BUT_WRONG)}
    fresh = {(f.test, f.kind) for f in findings.list_findings(tx, project.id, _GREEN_BUT_WRONG, here)}
    shown: dict[Finding, tuple[int, ...]] = {}
    for test, assessment in assessments.get_assessments(tx, candidates).items():
        hollow = (each for each in assessment.divergences if each.kind is DivergenceKind.HOLLOW)
        shown |= {
            Finding(test, each.kind.value, each.side.value, each.summary): each.uploads for each in hollow
        }
        shown |= {
            Finding(test, each.kind.value, "", each.summary): each.uploads for each in assessment.hazards
        }
    shown = {finding: its for finding, its in shown.items() if here in its}
    merged = _merged_before(tx, past, shown)
    new = [f for f, its in shown.items() if merged.isdisjoint(its) or (f.side and (f.test, f.kind) in fresh)]
    named = tests.get_tests(tx, {finding.test for finding in new})
    return [(named[finding.test], finding) for finding in new]


def _merged_before(tx: Transaction, past: GateHistory, shown: Mapping[Finding, tuple[int, ...]]) -> set[int]:
    earlier = uploads.get_uploads(
        tx, {each for its in shown.values() for each in its if each < past.upload.id}
    )
    return {each for each, stored in earlier.items() if past.is_merged(stored.upload)}
