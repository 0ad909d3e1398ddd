"""Lists of runs, among them exactly the runs that a figure on another page counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from flakeboard.domain.analysis.result import Day
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.summary import failing_tests
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import Assessment, ByRun, Standing
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Test
from flakeboard.services.backend import Backend
from flakeboard.services.views.runs import RunSummary, summarise_run, with_earlier_ids
from flakeboard.store import analyses, assessments
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.database import Transaction
from flakeboard.store.results import runs, uploads
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage import cases

Amounts = Mapping[int, float]  # by run


class Flakes(StrEnum):
    """The project's figures."""

    ANY = "any"  # CI runs in which a flake failed
    ALONE = "alone"  # CI runs that flakes alone turned red
    TIME = "time"


class Cost(StrEnum):
    """The figures of a test or a case."""

    RED = "red"
    RETRIES = "retries"
    TIME = "time"
    STREAK = "streak"


@dataclass(frozen=True, slots=True)
class Counted:
    """The filters that take the last analysis to answer."""

    test: int | None = None
    case: int | None = None
    cost: Cost | None = None
    standing: Standing | None = None  # of the test's failures
    flakes: Flakes | None = None
    window: bool = False
    outages: bool | None = None  # only them, or leave out what failed in them

    def __post_init__(self) -> None:
        if self.case and (self.test or self.standing or not self.cost):
            raise InvalidError("`case` goes with a `cost`, and with no `test` or `standing`.")
        if (self.cost or self.standing) and not (self.test or self.case):
            raise InvalidError("A `cost` or a `standing` goes with a `test`. Follow a link on its page.")


@dataclass(frozen=True, slots=True)
class RunListing:
    runs: list[RunSummary]
    total: int
    test: Test | None  # whose failures were asked for
    case: Case | None
    amounts: Amounts | None  # of every listed run on any page, where the figure is a sum


def browse_runs(
    backend: Backend, project: Project, wanted: RunFilter, counted: Counted, limit: int, offset: int
) -> RunListing:
    with backend.database.read() as tx:
        analysis = analyses.last_analysis(tx, project.id)
        test, ids = with_earlier_ids(tx, project, counted.test)
        case = cases.get_case(tx, project.id, counted.case) if counted.case else None
        tests = failing_tests(case.members) if case else [test.id] if test else []
        wanted, amounts = _narrowed(tx, replace(wanted, failed_tests=ids), counted, analysis, tests)
        if amounts is not None:
            amounts = {run: amounts[run] for run in runs.run_ids(tx, project.id, wanted)}
        listed = runs.list_runs(tx, project.id, wanted, limit, offset)
        summaries = [summarise_run(run, analysis.overview) for run in listed]
        return RunListing(summaries, runs.count_runs(tx, project.id, wanted), test, case, amounts)


def runs_by_standing(tx: Transaction, assessment: Assessment) -> dict[Standing, set[int]]:
    """The runs of a test's failures, by what the analysis made of each."""
    run_of = uploads.runs_of(tx, {failure.upload for failure in assessment.failures})
    found = defaultdict(set)
    for failure in assessment.failures:
        if failure.upload in run_of:  # it may have been deleted since the analysis
            found[failure.standing].add(run_of[failure.upload])
    return dict(found)


def _narrowed(
    tx: Transaction, wanted: RunFilter, counted: Counted, analysis: LastAnalysis, tests: Sequence[int]
) -> tuple[RunFilter, Amounts | None]:
    outages = analysis.overview.outages
    if counted.window and analysis.window:
        wanted = replace(wanted, since=max(filter(None, (wanted.since, analysis.window.start))))
    if counted.outages is False:
        wanted = replace(wanted, without_uploads=tuple(outage.upload for outage in outages))

    chosen: list[set[int]] = [{outage.run for outage in outages}] if counted.outages else []
    figures = [_of_project(analysis.overview.days, counted.flakes)] if counted.flakes else []
    assessed = assessments.get_assessments(tx, tests if counted.cost or counted.standing else []).values()
    if counted.cost:
        figures.append(_of_tests(assessed, counted.cost))
    if counted.standing:
        chosen.append(
            {run for each in assessed for run in runs_by_standing(tx, each).get(counted.standing, ())}
        )
    chosen += map(set, figures)
    amounts = figures[-1] if figures and isinstance(figures[-1], dict) else None
    return replace(wanted, ids=tuple(set.intersection(*chosen)) if chosen else None), amounts


def _of_project(days: Sequence[Day], figure: Flakes) -> dict[int, float] | set[int]:
    if figure is Flakes.TIME:
        return _added(day.lost for day in days)
    return {run for day in days for run in (day.flaky_run_ids if figure is Flakes.ANY else day.red_run_ids)}


def _of_tests(assessed: Iterable[Assessment], figure: Cost) -> dict[int, float] | set[int]:
    counted = [each.counted for each in assessed]
    match figure:
        case Cost.RED:
            return {run for each in counted for run in each.red}
        case Cost.RETRIES:
            return _added(each.retries for each in counted)
        case Cost.TIME:
            return _added(each.seconds_lost for each in counted)
        case Cost.STREAK:
            return _added(each.streak for each in counted)


def _added(parts: Iterable[ByRun]) -> dict[int, float]:
    totals: defaultdict[int, float] = defaultdict(float)
    for part in parts:
        for run, amount in zip(part.runs, part.amounts, strict=True):
            totals[run] += amount
    return totals
