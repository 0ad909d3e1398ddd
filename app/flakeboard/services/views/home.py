"""Every project in a line, for the first page."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.weeks import Comparison, Week, compare_weeks
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, project_totals, projects


@dataclass(frozen=True, slots=True)
class ProjectSummary:
    project: Project
    verdicts: dict[Verdict, int]
    last_run_at: datetime | None
    runs: Comparison
    opened: int  # cases, this week
    fixed: int


@dataclass(frozen=True, slots=True)
class ProjectsReport:
    week: Week  # the same for all, ending with the newest run of any
    projects: list[ProjectSummary]

    @property
    def runs(self) -> Comparison:
        return sum(
            (each.runs for each in self.projects if each.runs.now.has_runs or each.runs.before.has_runs),
            Comparison(),
        )


def summarise_projects(backend: Backend) -> ProjectsReport:
    with backend.database.read() as tx:
        verdicts, latest = project_totals.verdict_counts(tx), project_totals.latest_runs(tx)
        week = Week(max(latest.values(), default=backend.now()).date())
        compared = {
            project: compare_weeks(analysis.overview.days, week, analysis.window)
            for project, analysis in analyses.last_analyses(tx).items()
        }
        cases = project_totals.cases_opened_and_fixed(tx, week.start, week.end)
        summaries = [
            ProjectSummary(
                p,
                verdicts[p.id],
                latest.get(p.id),
                compared.get(p.id, Comparison()),
                *cases.get(p.id, (0, 0)),
            )
            for p in projects.all_projects(tx)
        ]
    return ProjectsReport(week, summaries)
