"""Everything that the board shows: its columns, and the broken tests and outages beside them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum

from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest
from flakeboard.services.backend import Backend
from flakeboard.services.quarantine.lookup import quarantined_tests
from flakeboard.services.tests import worst_tests
from flakeboard.store import analyses
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests, uploads
from flakeboard.store.results.tests import TestFilter
from flakeboard.store.triage import case_lists, owners
from flakeboard.store.triage.case_lists import CaseFilter

BROKEN_SHOWN = 3
COSTLIEST_SHOWN = 3
# Older outages are shown on the overview only.
RECENT_OUTAGE = timedelta(days=7)


class View(StrEnum):
    ACTIVE = "active"
    WAITING = "waiting"
    BROKEN = "broken"
    FOLDED = "folded"

    def narrow(self, wanted: CaseFilter) -> CaseFilter:
        wanted = replace(wanted, merged=False)
        match self:
            case View.ACTIVE:
                # Whoever searches, or asks for a cause, wants the case wherever it is kept.
                return (
                    wanted if wanted.search or wanted.cause else replace(wanted, folded=False, broken=False)
                )
            case View.WAITING:
                return replace(wanted, waiting=True)
            case View.BROKEN:
                return replace(wanted, broken=True)
            case View.FOLDED:
                return replace(wanted, folded=True)


@dataclass(frozen=True, slots=True)
class Column:
    stage: Stage
    cases: list[Case]  # the first few
    total: int


@dataclass(frozen=True, slots=True)
class BoardReport:
    revision: str
    columns: list[Column]
    cases: list[Case]  # all that are shown
    open_cases: dict[View, int]  # that match the filter
    assignees: list[str]
    owners: list[str]
    quarantined: set[int]  # tests
    analysis: LastAnalysis
    verdicts: dict[Verdict, int]  # only of the tests that are broken or suspect
    broken: list[AssessedTest]  # the worst few, with or without a case
    outages: list[Outage]  # recent ones, the latest first

    @property
    def total(self) -> int:
        return sum(column.total for column in self.columns)

    @property
    def highest_cost(self) -> float:
        return max((case.summary.impact.score for case in self.cases if not case.resolution), default=0)

    @property
    def costliest(self) -> list[Case]:
        """The open flakes, whatever their column."""
        flakes = [
            case
            for case in self.cases
            if case.kind.about_failures and case.summary.impact.score and not (case.resolution or case.broken)
        ]
        return sorted(flakes, key=lambda case: (-case.summary.impact.score, case.id))[:COSTLIEST_SHOWN]


def report_board(
    backend: Backend, project: Project, wanted: CaseFilter, view: View, part: Mapping[Stage, int] | range
) -> BoardReport:
    """From one snapshot and a fixed number of queries.

    `part` is the most cases for each column, or the places to show of one list of all stages.
    """
    with backend.database.read() as tx:
        counts = case_lists.count_each_by_stage(tx, project.id, {each: each.narrow(wanted) for each in View})
        if isinstance(part, range):
            shown = case_lists.open_then_closed(tx, project.id, view.narrow(wanted), len(part), part.start)
        else:
            shown = case_lists.first_of_each_stage(tx, project.id, view.narrow(wanted), part)
        analysis = analyses.last_analysis(tx, project.id)
        verdicts = tests.count_by_verdict(tx, project.id, TestFilter(), (Verdict.BROKEN, Verdict.SUSPECT))
        return BoardReport(
            revision=revision_of(tx, project),
            columns=[
                Column(stage, [case for case in shown if case.stage is stage], total)
                for stage, total in counts[view].items()
            ],
            cases=shown,
            open_cases={each: sum(count.values()) - count[Stage.CLOSED] for each, count in counts.items()},
            assignees=case_lists.assignees(tx, project.id),
            owners=owners.all_owners(tx, project.id),
            quarantined=quarantined_tests(tx, project, backend.now()),
            analysis=analysis,
            verdicts=verdicts,
            broken=worst_tests(tx, project, Verdict.BROKEN, BROKEN_SHOWN) if verdicts[Verdict.BROKEN] else [],
            outages=_recent_outages(tx, analysis),
        )


def board_revision(backend: Backend, project: Project) -> str:
    """A value that changes whenever the board may have changed. It costs one count query."""
    with backend.database.read() as tx:
        return revision_of(tx, project)


def revision_of(tx: Transaction, project: Project) -> str:
    # Whatever a person does to a case adds an event, and whatever else changes it is an analysis.
    return f"{project.analysed_version}.{case_lists.count_events(tx, project.id)}"


def _recent_outages(tx: Transaction, analysis: LastAnalysis) -> list[Outage]:
    """One for each run, however many of its shards were hit."""
    if analysis.window is None:
        return []
    since = analysis.window.end - RECENT_OUTAGE
    stored = uploads.get_uploads(tx, [outage.upload for outage in analysis.overview.outages])
    times = {upload: each.upload.at for upload, each in stored.items() if each.upload.at >= since}
    by_run = {outage.run: outage for outage in analysis.overview.outages if outage.upload in times}
    return sorted(by_run.values(), key=lambda outage: times[outage.upload], reverse=True)
