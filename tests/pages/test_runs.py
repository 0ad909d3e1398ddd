import re

from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles
from tests.support.reports import report


def listed(page):
    return [int(run) for run in re.findall(r"(?:CI|Local) run (\d+)", page.text)]


def test_runs_can_be_narrowed_to_those_behind_a_claim(api, pages):
    api.run({"test_pay": "fail", "test_cart": "pass"})
    api.run(report({"test_pay": "pass", "test_cart": "fail"}, message="KeyError: basket"), env="local")
    api.run({"test_pay": "pass"}, branch="next", started_at="2026-03-03T08:00:00Z")

    assert listed(pages.get("/runs")) == [3, 2, 1]
    assert listed(pages.get("/runs", test=api.tests()["test_pay"]["id"])) == [1]
    assert listed(pages.get("/runs", signature=2)) == [2]
    assert listed(pages.get("/runs", uploads="1,3")) == [3, 1]
    assert listed(pages.get("/runs", day="2026-03-03")) == [3]
    assert listed(pages.get("/runs", env="ci", failed="true", branch="", commit="")) == [1]


def test_a_run_joins_its_shards_and_groups_their_failures(api, pages):
    api.run({"test_pay": "fail", "test_tax": "fail"}, run="7", shard="1/2")
    api.run(report({"test_cart": "fail"}, message="KeyError: basket"), run="7", shard="2/2", comit="x")

    page = pages.get("/runs/1")

    assert page.in_order("TimeoutError", "2 failures in this run", "KeyError", "Shard 1/2", "Shard 2/2")
    assert "Did you mean commit?" in page.text


def test_a_run_says_which_of_its_failures_are_known_and_can_show_one_alone(api, pages):
    send_troubles(api)

    assert "1 flaky 1 broken" in pages.get("/runs/21").text
    assert "test_pay" not in pages.get("/runs/21", test=api.tests()["test_tax"]["id"]).text


@sqlite_only
def test_an_outage_is_marked_unmarked_and_left_to_detection(api, pages):
    api.run({"test_pay": "fail"})

    pages.post("/uploads/1/outage", outage="true")
    assert "these failures count against no test" in pages.get("/runs/1").text
    assert "Run 1" in pages.get().text

    assert "Leave it to detection" in pages.post("/uploads/1/outage", outage="false").text
    assert "count against no test" not in pages.get("/runs/1").text
    assert "Leave it to detection" not in pages.post("/uploads/1/outage", outage="").text


def test_a_signature_lists_its_tests_over_all_runs_or_in_one(api, pages):
    api.run({"test_pay": "fail", "test_tax": "fail"})
    api.run({"test_pay": "pass", "test_tax": "fail"}, env="local")

    assert "Failures 3 2 in CI, 1 locally Tests 2 Runs 2" in pages.get("/signatures/1").text
    assert "test_pay" not in pages.get("/signatures/1", run=2).text
