from dataclasses import replace
from datetime import UTC, datetime, timedelta

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.verification.proof import FixLocation, Verification
from flakeboard.domain.findings import Assessment, Onset, Share, TrendPoint, Verdict
from flakeboard.web.charts.history import trend
from tests.support.pages import Html


def on(day):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(day - 1)


def flake(*days):
    return Assessment(Verdict.FLAKY, "", trend=tuple(TrendPoint(on(day), failed, 4) for day, failed in days))


def test_a_day_without_runs_keeps_its_place_and_differs_from_a_day_of_passes():
    chart = Html(trend(flake((1, 0), (2, 1), (4, 2))))

    assert chart.in_order("1 Mar: failed 0 of 4", "2 Mar: failed 1 of 4", "3 Mar: no runs", "4 Mar: failed 2")
    assert [name for name in chart.values("class", "rect") if name != "hit"] == [
        "mark-p",
        *["ink tone-flaky"] * 2,
    ]


def test_the_beginning_and_the_fix_are_marked_where_they_fall():
    onset = Onset(on(2), None, None, Share(0, 4, 0, 1), Share(3, 12, 0, 1))
    verification = Verification((), FixLocation(on(3), on(4)), "")
    case = Case(1, (), on(2), on(2), verified=True, verification=verification)

    chart = Html(trend(replace(flake((1, 0), (2, 1), (3, 2), (4, 0)), onset=onset), case))

    assert chart.in_order("Began 2 Mar", "Fixed 4 Mar")
    assert chart.values("x1", "line") == ["25.00%", "75.00%"]


def test_one_day_or_no_failure_makes_no_chart():
    assert trend(flake((1, 2))) == trend(flake((1, 0), (2, 0))) == ""
