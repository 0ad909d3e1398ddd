"""A project at a glance."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.cases.case import Stage
from flakeboard.domain.findings import Verdict
from flakeboard.domain.history import NO_ID
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Occurrence
from flakeboard.domain.runners import hidden_retries_advice
from flakeboard.services.backend import Backend
from flakeboard.services.tests import worst_tests
from flakeboard.services.views.board import View
from flakeboard.services.views.failure_groups import FailureGroup, group_failures, recent_failures
from flakeboard.store import analyses, case_lists, failure_groups, runs, tests, upload_lists, uploads
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.case_lists import CaseFilter
from flakeboard.store.database import Transaction
from flakeboard.store.runs import RunFilter
from flakeboard.store.tests import TestFilter

TOP = 5
# Enough to meet each of a project's runners, and to forget one that it has left.
UPLOADS_FOR_ADVICE = 200


@dataclass(frozen=True, slots=True)
class RecentOutage:
    outage: Outage
    at: datetime
    message: str | None  # of a failure with the commonest signature


@dataclass(frozen=True, slots=True)
class ProjectReport:
    analysis: LastAnalysis
    runs: int  # ever
    first_run_at: datetime | None  # in the window
    active_cases: int  # as the board counts them
    verdicts: dict[Verdict, int]
    costliest: list[AssessedTest]  # of the flaky
    broken: list[AssessedTest]
    signatures: list[FailureGroup]  # the commonest outside outages
    outages: list[RecentOutage]  # one for each run, newest first
    retry_advice: list[str]


def report_project(backend: Backend, project: Project) -> ProjectReport:
    with backend.database.read() as tx:
        analysis = analyses.last_analysis(tx, project.id)
        window = analysis.window
        active = case_lists.count_by_stage(tx, project.id, View.ACTIVE.narrow(CaseFilter()))
        return ProjectReport(
            analysis=analysis,
            runs=runs.count_runs(tx, project.id, RunFilter()),
            first_run_at=runs.first_run_at(tx, project.id, window.start) if window else None,
            active_cases=sum(active.values()) - active[Stage.CLOSED],
            verdicts=tests.count_by_verdict(tx, project.id, TestFilter()),
            costliest=worst_tests(tx, project, Verdict.FLAKY, TOP),
            broken=worst_tests(tx, project, Verdict.BROKEN, TOP),
            signatures=group_failures(tx, recent_failures(project, analysis), TOP),
            outages=_recent_outages(tx, analysis.overview.outages),
            retry_advice=hidden_retries_advice(
                upload_lists.recent_producers(tx, project.id, UPLOADS_FOR_ADVICE)
            ),
        )


def _recent_outages(tx: Transaction, outages: Sequence[Outage]) -> list[RecentOutage]:
    stored = uploads.get_uploads(tx, (outage.upload for outage in outages))
    commonest = {outage.upload: Occurrence(outage.upload, outage.signature or NO_ID) for outage in outages}
    messages = failure_groups.messages(tx, commonest.values())
    described = (
        RecentOutage(outage, stored[outage.upload].upload.at, messages.get(commonest[outage.upload]))
        for outage in outages
        if outage.upload in stored  # its run may have been deleted since the analysis
    )
    by_run = {recent.outage.run: recent for recent in described}
    return sorted(by_run.values(), key=lambda recent: recent.at, reverse=True)[:TOP]
