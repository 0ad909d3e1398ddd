from flakeboard.services.projects import create_project
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.pages import Html, send_troubles


def test_the_overview_counts_flaky_runs_and_the_commonest_failures(api, pages):
    send_troubles(api)

    page = pages.get()

    assert "CI runs with a flake 6 50% of CI runs" in page.text
    assert "TimeoutError: no answer Seen in 15 runs · 2 tests" in page.text
    assert "/projects/shop/runs?env=ci&day=2026-03-02" in page.links


def test_each_figure_about_flakes_links_to_exactly_its_runs(api, pages):
    api.run({"test_pay": "pass"}, env="local")
    assert "0 runs in CI in which a flake failed" in pages.get("/runs", flakes="any").text
    for outcome in ("pass", "fail", "pass", "retry", "pass", "fail", "pass"):
        api.run({"test_pay": outcome})
    api.run({"test_pay": "fail"}, env="local")

    def listed(flakes):
        links = pages.get("/runs", flakes=flakes).links
        return [int(link.rpartition("/")[2]) for link in links if "/runs/" in link]

    page = pages.get()

    assert page.in_order("with a flake 3 43% of CI runs", "Red by flakes alone 2 29% of CI runs")
    assert [link.partition("?flakes=")[2] for link in page.links if "?flakes=" in link][:3] == [
        "any",
        "alone",
        "time",
    ]
    assert (listed("any"), listed("alone")) == ([7, 5, 3], [7, 3])


@sqlite_only
def test_causes_come_from_cases(api, pages):
    triage = Triage(api)
    triage.claim(triage.flake()["id"])

    assert "Causes found Async wait 1 case" in pages.get().text


@sqlite_only
def test_a_runner_that_hides_retries_is_pointed_out(api, pages):
    api.run(
        b'<testsuites name="jest tests"><testsuite name="a"><testcase name="b"/></testsuite></testsuites>'
    )

    assert pages.get().in_order("may hide retries", "jest.retryTimes")


@sqlite_only
def test_the_first_page_teaches_then_goes_to_the_only_board_then_lists(api, backend, client):
    empty = Html(client.get("/").text).text
    assert "flakeboard upload --server http://localhost --project my-project report.xml" in empty
    assert "'http://localhost/api/v1/projects/my-project/uploads?env=local'" in empty

    send_troubles(api)
    api.tests()
    assert client.get("/", follow_redirects=False).headers["location"] == "/projects/shop/board"

    create_project(backend, "blog")
    assert Html(client.get("/").text).in_order("blog", "no runs yet", "shop", "4 tests", "1 flaky")


@sqlite_only
def test_suspects_are_not_more_when_no_test_is_flaky(api, pages):
    api.run({"test_pay": "fail", "test_ship": "pass"})

    assert "Flaky tests 0 1 suspect" in pages.get().text
