from datetime import UTC, datetime, timedelta

from flakeboard.services.projects import change_settings, create_project, get_project
from tests.support.api import ProjectApi
from tests.support.cases import FIX, Triage
from tests.support.figures import disagreements
from tests.support.pages import Html
from tests.support.reports import report


def send(api, days):
    """`days` maps a day of March to the marks of its runs."""
    for day, marks in days.items():
        for minute, mark in enumerate(marks):
            Triage(api).runs(mark, started_at=f"2026-03-{day:02}T23:{minute:02}:00Z")


def test_a_week_ends_with_the_newest_run_and_is_held_against_the_one_before(api, backend, pages):
    send(api, {6: "fp", 7: "fp", 13: "pf", 14: "pf", 20: "pppppr"})

    page = pages.get("/digest")

    assert page.in_order("14 Mar to 20 Mar", "25% 2 of 8 CI runs Down from 50%", "12% 1 of 8 CI runs")
    assert "Time lost 500 ms To flakes, in CI and locally Down from 1 s" in page.text
    assert "Later" not in page.text
    assert pages.get("/digest", until="2026-03-13").in_order(
        "Later", "50% 2 of 4 CI runs Same as the week before"
    )
    assert "from 6 Mar to 20 Mar" in pages.get().text

    change_settings(backend, get_project(backend, "shop"), window_days=10)
    cut_short = pages.get("/digest").text
    assert "leaves out some of the week before" in cut_short
    assert "Down from" not in cut_short


def test_cases_count_in_the_week_in_which_they_were_opened_or_fixed(api, backend, pages):
    triage = Triage(api)
    case = triage.claim(triage.flake()["id"])
    triage.runs("p" * case["verification"]["needed"], commit=FIX)
    assert triage.get(case["id"])["resolution"] == "fixed"
    triage.flake("test_tax")
    next_week = datetime.now(UTC).date() + timedelta(days=3)

    page = pages.get("/digest", until=str(next_week))

    assert page.in_order("Cases fixed 1 Up from 0", "Cases reopened 0", "Cases opened 2")
    assert [link[-1] for link in page.links if "/cases/" in link] == ["1", "2", "1", "2"]
    assert "Cases opened 0 Down from 2" in pages.get("/digest", until=str(next_week + timedelta(7))).text
    assert "Cases opened 0 Same as the week before" in pages.get("/digest").text


def test_the_first_page_compares_the_same_week_across_projects(api, backend, client):
    blog = ProjectApi(client, "blog")
    send(api, {13: "pfpf", 20: "pppf"})
    send(blog, {12: "pppp", 15: "fpfp"})
    create_project(backend, "empty")
    api.tests(), blog.tests()

    page = Html(client.get("/").text)

    assert page.in_order(
        "All projects, 14 Mar to 20 Mar",
        "38% 3 of 8 CI runs Up from 25%",
        "50% 2 of 4 Up from 0%",
        "empty no runs yet",
        "25% 1 of 4 Down from 50%",
    )
    figures, wrong = disagreements(client, ["/"])
    assert figures
    assert wrong == {}


def test_time_lost_is_unknown_and_not_zero_where_reports_give_no_durations(api, pages):
    for outcome in ("pass", "fail", "pass", "fail", "pass"):
        api.run(report({"test_pay": outcome}).replace(b' time="0.25"', b""))

    for path in ("", "/digest"):
        assert "Time lost \N{EN DASH} The reports give no durations" in pages.get(path).text
