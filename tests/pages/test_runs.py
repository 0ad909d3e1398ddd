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

    assert "Failures 3 2 in CI, 1 locally Tests 2 Runs with this error 2" in pages.get("/signatures/1").text
    assert "test_pay" not in pages.get("/signatures/1", run=2).text


def test_a_run_of_several_jobs_leads_to_the_one_that_ended_red_and_lists_its_skips(api, pages):
    for shard, outcome in enumerate(["pass", "retry", "fail", "skip"], start=1):
        api.run({f"test_{outcome}": outcome}, run="7", shard=shard, url=f"https://ci.test/{shard}")

    def first_job(page):
        return next(link for link in page.links if "ci.test" in link)

    page = pages.get("/runs/1")

    assert "The CI job that failed" in page.text
    assert first_job(page) == "https://ci.test/3"
    assert first_job(pages.get("/runs/1", test=api.tests()["test_retry"]["id"])) == "https://ci.test/2"
    assert pages.get("/runs/1/skipped").in_order("1 skipped", "test_skip", "Shard 4")


@sqlite_only
def test_an_outage_in_one_shard_leaves_the_failures_of_the_others_counted(api, pages):
    api.run({"test_pay": "fail", "test_tax": "fail"}, run="7", shard="1/2", url="https://ci.test/1")
    other = report({"test_cart": "fail"}, message="KeyError: basket")
    api.run(other, run="7", shard="2/2", url="https://ci.test/2")

    pages.post("/uploads/1/outage", outage="true")

    assert next(link for link in pages.get("/runs/1").links if "ci.test" in link) == "https://ci.test/2"
    assert pages.get("/runs/1").in_order(
        "Outage 1 other failure",
        "Shard 1/2 had an outage",
        "judged as usual, with its 1 failure",
        "outside the outage are, as of now: 1 suspect",
        "KeyError",
        "TimeoutError",
    )
