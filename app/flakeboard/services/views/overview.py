"""Summaries: every project in a line, one project at a glance, and its week."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from flakeboard.domain.alerts.digest import costliest_open
from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.findings import Verdict
from flakeboard.domain.history import NO_ID
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Occurrence
from flakeboard.domain.runners import hidden_retries_advice
from flakeboard.domain.weeks import Week, WeekComparison, WeeklyCaseCounts, case_changes, compare_weeks
from flakeboard.domain.window import Window
from flakeboard.services.backend import Backend
from flakeboard.services.tests import worst_tests
from flakeboard.services.views.board import View
from flakeboard.services.views.failure_groups import FailureGroup, group_failures, recent_failures
from flakeboard.store import analyses, projects
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, runs, tests, upload_lists, uploads
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.results.tests import TestFilter
from flakeboard.store.triage import case_lists, cases
from flakeboard.store.triage.case_lists import CaseFilter

TOP = 5
# Enough uploads to see each runner that a project uses, and few enough to miss one that it has dropped.
UPLOADS_FOR_ADVICE = 200


@dataclass(frozen=True, slots=True)
class ProjectSummary:
    project: Project
    verdicts: dict[Verdict, int]
    last_run_at: datetime | None
    runs: WeekComparison
    opened: int  # cases, this week
    fixed: int


@dataclass(frozen=True, slots=True)
class ProjectsReport:
    week: Week  # the same for all, ending with the newest run of any
    projects: list[ProjectSummary]

    @property
    def runs(self) -> WeekComparison:
        return sum(
            (each.runs for each in self.projects if each.runs.now.has_runs or each.runs.before.has_runs),
            WeekComparison(),
        )


def summarise_projects(backend: Backend) -> ProjectsReport:
    with backend.database.read() as tx:
        verdicts, latest = projects.verdict_counts(tx), projects.latest_runs(tx)
        week = Week(max(latest.values(), default=backend.now()).date())
        compared = {
            project: compare_weeks(analysis.overview.days, week, analysis.window)
            for project, analysis in analyses.last_analyses(tx).items()
        }
        cases = projects.cases_opened_and_fixed(tx, week.start, week.end)
        summaries = [
            ProjectSummary(
                p,
                verdicts[p.id],
                latest.get(p.id),
                compared.get(p.id, WeekComparison()),
                *cases.get(p.id, (0, 0)),
            )
            for p in projects.all_projects(tx)
        ]
    return ProjectsReport(week, summaries)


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


@dataclass(frozen=True, slots=True)
class WeekReport:
    week: Week
    window: Window | None
    is_latest: bool
    runs: WeekComparison
    cases: WeeklyCaseCounts
    cases_before: WeeklyCaseCounts
    # These are as of now, whichever week was asked for.
    still_open: int
    waiting: list[Case]
    costliest: tuple[Case, ...]


def report_week(backend: Backend, project: Project, last_day: date | None) -> WeekReport:
    """By default the week ends with the newest run, as the window does."""
    with backend.database.read() as tx:
        analysis, known = analyses.last_analysis(tx, project.id), cases.unmerged_cases(tx, project.id)
        newest = (analysis.window.end if analysis.window else backend.now()).date()
        week = Week(last_day or newest)
        known.sort(key=lambda case: -case.summary.impact.score)
        changes, changes_before = (
            case_changes(
                known, cases.reopened_ids(tx, project.id, each.start, each.end), each.start, each.end
            )
            for each in (week, week.previous)
        )
    still_open = [case for case in known if case.stage is not Stage.CLOSED]
    return WeekReport(
        week=week,
        window=analysis.window,
        is_latest=week.last >= newest,
        runs=compare_weeks(analysis.overview.days, week, analysis.window),
        cases=changes,
        cases_before=changes_before,
        still_open=len(still_open),
        waiting=[case for case in still_open if case.waiting_on],
        costliest=costliest_open(still_open),
    )
