"""Seven days of a project's runs and cases, to compare with the seven before."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from flakeboard.domain.analysis.result import Day
from flakeboard.domain.cases.case import Case, Resolution
from flakeboard.domain.window import Window

WEEK = timedelta(weeks=1)
_DAY = timedelta(days=1)


def midnight(day: date) -> datetime:
    """The one at which the day begins, in UTC."""
    return datetime.combine(day, time.min, UTC)


@dataclass(frozen=True, slots=True)
class Week:
    """Seven UTC days."""

    last: date

    @property
    def first(self) -> date:
        return self.last - WEEK + _DAY

    @property
    def start(self) -> datetime:
        return midnight(self.first)

    @property
    def end(self) -> datetime:
        return midnight(self.last + _DAY)

    @property
    def previous(self) -> "Week":
        return Week(self.last - WEEK)

    @property
    def next(self) -> "Week":
        return Week(self.last + WEEK)


@dataclass(frozen=True, slots=True)
class RunTotals:
    ci_runs: int = 0
    flaky_runs: int = 0
    red_runs: int = 0
    seconds_lost: float = 0.0
    partial: bool = False  # the window begins after the week does, so earlier runs are not counted

    @property
    def has_runs(self) -> bool:
        return bool(self.ci_runs or self.seconds_lost)

    @property
    def time_lost(self) -> float | None:
        """Unknown where flakes turned runs red and yet cost no time: the reports gave no durations."""
        return None if self.red_runs and not self.seconds_lost else self.seconds_lost

    def __add__(self, other: "RunTotals") -> "RunTotals":
        return RunTotals(
            self.ci_runs + other.ci_runs,
            self.flaky_runs + other.flaky_runs,
            self.red_runs + other.red_runs,
            self.seconds_lost + other.seconds_lost,
            self.partial or other.partial,
        )


@dataclass(frozen=True, slots=True)
class WeekComparison:
    now: RunTotals = RunTotals()
    before: RunTotals = RunTotals()

    @property
    def is_fair(self) -> bool:
        return self.now.has_runs and self.before.has_runs and not (self.now.partial or self.before.partial)

    def __add__(self, other: "WeekComparison") -> "WeekComparison":
        return WeekComparison(self.now + other.now, self.before + other.before)


@dataclass(frozen=True, slots=True)
class WeeklyCaseCounts:
    opened: list[Case]
    fixed: list[Case]
    reopened: list[Case]


def run_totals(days: Iterable[Day], week: Week, window: Window | None = None) -> RunTotals:
    within = (day for day in days if week.first <= day.day <= week.last)
    totals = (RunTotals(day.runs, day.flaky_runs, day.red_runs, day.seconds_lost) for day in within)
    return sum(totals, RunTotals(partial=window is not None and window.start > week.start))


def compare_weeks(days: Sequence[Day], week: Week, window: Window | None) -> WeekComparison:
    return WeekComparison(run_totals(days, week, window), run_totals(days, week.previous, window))


def case_changes(
    cases: Sequence[Case], reopened: Collection[int], since: datetime, until: datetime
) -> WeeklyCaseCounts:
    def within(moment: datetime | None) -> bool:
        return moment is not None and since < moment <= until

    return WeeklyCaseCounts(
        opened=[case for case in cases if within(case.opened_at)],
        fixed=[case for case in cases if case.resolution is Resolution.FIXED and within(case.closed_at)],
        reopened=[case for case in cases if case.id in reopened],
    )
