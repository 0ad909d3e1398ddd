"""A week of a project's cases, for one destination."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.analysis.result import Day
from flakeboard.domain.cases.case import Case, Resolution, Stage

WEEK = timedelta(weeks=1)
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
    fixed = [case for case in cases if case.resolution is Resolution.FIXED]
    whole_days = [day for day in days if since.date() <= day.day < now.date()]
    worst = sorted((case for case in still_open if not case.folded), key=lambda c: -c.summary.impact.score)
    return Digest(
        since=since,
        until=now,
        opened=sum(case.opened_at > since for case in cases),
        fixed=sum(case.closed_at is not None and case.closed_at > since for case in fixed),
        reopened=sum(case.id in reopened for case in cases),
        still_open=len(still_open),
        waiting=sum(case.waiting_on is not None for case in still_open),
        ci_runs=sum(day.runs for day in whole_days),
        red_runs=sum(day.red_runs for day in whole_days),
        worst=tuple(worst[:WORST_SHOWN]),
    )
