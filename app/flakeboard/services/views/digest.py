"""A project's week, as a page: what the weekly message says, and how that compares with the week before."""

from dataclasses import dataclass
from datetime import date

from flakeboard.domain.alerts.digest import costliest_open
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.projects import Project
from flakeboard.domain.weeks import CaseChanges, Comparison, Week, case_changes, compare_weeks
from flakeboard.domain.window import Window
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, cases


@dataclass(frozen=True, slots=True)
class WeekReport:
    week: Week
    window: Window | None
    is_latest: bool
    runs: Comparison
    cases: CaseChanges
    cases_before: CaseChanges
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
