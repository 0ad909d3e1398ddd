"""A week of a project's cases, for one destination."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.analysis.result import Day
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.weeks import WEEK, Week, case_changes, run_totals

WORST_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Digest:
    since: datetime
    until: datetime
    opened: int
    fixed: int
    reopened: int
    still_open: int
    waiting: int  # on a decision
    ci_runs: int  # of the whole project, like `red_runs`
    red_runs: int
    worst: tuple[Case, ...]

    @property
    def is_empty(self) -> bool:
        return not (self.opened or self.fixed or self.reopened or self.still_open)


def digest_of(cases: Sequence[Case], reopened: Collection[int], days: Sequence[Day], now: datetime) -> Digest:
    since = now - WEEK
    still_open = [case for case in cases if case.stage is not Stage.CLOSED]
    changes = case_changes(cases, reopened, since, now)
    whole_days = run_totals(days, Week(now.date() - timedelta(days=1)))
    return Digest(
        since=since,
        until=now,
        opened=len(changes.opened),
        fixed=len(changes.fixed),
        reopened=len(changes.reopened),
        still_open=len(still_open),
        waiting=sum(case.waiting_on is not None for case in still_open),
        ci_runs=whole_days.ci_runs,
        red_runs=whole_days.red_runs,
        worst=costliest_open(cases),
    )


def costliest_open(cases: Sequence[Case]) -> tuple[Case, ...]:
    shown = (case for case in cases if case.stage is not Stage.CLOSED and not case.folded)
    return tuple(sorted(shown, key=lambda case: -case.summary.impact.score)[:WORST_SHOWN])
