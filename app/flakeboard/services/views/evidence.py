"""The evidence about one test, which its own page and its case's page both show."""

from dataclasses import dataclass

from flakeboard.domain.appearances import HistoryEntry, pass_on_same_code
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.members import CaseFinding, findings_of, source_of
from flakeboard.domain.explanation import Explanation, explain
from flakeboard.domain.findings import Assessment, Standing, Verdict
from flakeboard.domain.hunts.report import Hunt
from flakeboard.domain.names import TestName
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest
from flakeboard.domain.renames.joins import Joins
from flakeboard.services.views.failure_groups import FailureGroup, group_failures
from flakeboard.services.views.histories import Histories, recent_histories
from flakeboard.services.views.run_lists import runs_by_standing
from flakeboard.store import analyses
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests
from flakeboard.store.results.failure_groups import FailureScope
from flakeboard.store.triage import hunts
from flakeboard.store.triage.hunts import HuntFilter

SIGNATURES_SHOWN = 10


@dataclass(frozen=True, slots=True)
class EvidenceReport:
    test: AssessedTest
    finding: CaseFinding | None  # what the page is about; None for a test that is only suspect, or healthy
    case: Case | None  # about that finding
    hunts: list[Hunt]  # the case's, newest first
    scope: FailureScope  # of its failures
    failures: list[FailureGroup]  # those that count against it first
    uncounted_runs: dict[Standing, int]  # in which it failed, by why that says nothing of a flake
    histories: Histories
    names: dict[int, TestName]  # of the tests that its clues point at

    @property
    def is_troubled(self) -> bool:
        return self.finding is not None or self.test.assessment.verdict is Verdict.SUSPECT

    @property
    def about_failures(self) -> bool:
        return self.finding is None or self.finding.kind.about_failures

    @property
    def sentence(self) -> str:
        """What was found, with its counts."""
        source = source_of(self.finding, self.test.assessment) if self.finding else None
        return source.summary if source else self.test.assessment.reason

    @property
    def main_failure(self) -> FailureGroup | None:
        if not (self.is_troubled and self.about_failures):
            return None
        return next(
            (each for each in self.failures if self.not_counted_as(each) is not Standing.OUTAGE), None
        )

    @property
    def matching_pass(self) -> HistoryEntry | None:
        """A pass of the code on which the main failure happened."""
        failure = self.main_failure
        return pass_on_same_code(failure.upload, self.histories.values()) if failure else None

    @property
    def explanation(self) -> Explanation:
        failure = self.main_failure
        return explain(
            self.test.assessment,
            self.finding,
            case=self.case,
            hunts=[hunt.report for hunt in self.hunts],
            worded=failure.suggested_cause if failure else None,
            failed_at=failure.upload.origin if failure else None,
        )

    def not_counted_as(self, group: FailureGroup) -> Standing | None:
        """Why no failure of the group counts as a flake; None if one does."""
        signature = group.count.signature
        standings = [f.standing for f in self.test.assessment.failures if f.signature == signature]
        return None if not standings or Standing.COUNTED in standings else standings[-1]


def gather_evidence(
    tx: Transaction,
    project: Project,
    joins: Joins,
    test: AssessedTest,
    finding: CaseFinding | None,
    case: Case | None,
) -> EvidenceReport:
    window = analyses.last_analysis(tx, project.id).window
    # A case outlives the window, and must still show what its test's failures said.
    since = window.start if window and (test.ci + test.local).failed else None
    scope = FailureScope(project.id, since, tests=joins.ids_of(test.id))
    hunted = [hunt.id for hunt in case.hunts] if case else []
    return EvidenceReport(
        test=test,
        finding=finding,
        case=case,
        hunts=hunts.list_hunts(tx, project.id, HuntFilter(hunted), len(hunted)) if hunted else [],
        scope=scope,
        failures=group_failures(tx, scope, SIGNATURES_SHOWN, preferred=_verdict_uploads(test.assessment)),
        uncounted_runs={
            standing: len(runs)
            for standing, runs in runs_by_standing(tx, test.assessment).items()
            if standing is not Standing.COUNTED
        },
        histories=recent_histories(tx, project, joins, [test])[test.id],
        names=tests.get_names(tx, {other for clue in test.assessment.clues for other in clue.tests}),
    )


def most_pressing(test: AssessedTest, case: Case | None) -> tuple[CaseFinding | None, Case | None]:
    """What a test's own page is about, and its case if that is about the same."""
    in_case = [member.finding for member in case.members if member.test == test.id] if case else []
    found = [*findings_of(test.assessment), *in_case]
    if test.assessment.verdict is Verdict.SUSPECT:
        found = [each for each in found if each.kind.about_failures]
    if not found:
        return None, None
    return found[0], case if any(each.topic == found[0].topic for each in in_case) else None


def _verdict_uploads(assessment: Assessment) -> set[int]:
    """Those whose failures the verdict rests on."""
    telling = (
        (Standing.REGRESSION, Standing.ALWAYS_FAILS_HERE) if assessment.breakage else (Standing.COUNTED,)
    )
    return {failure.upload for failure in assessment.failures if failure.standing in telling}
