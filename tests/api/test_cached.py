"""A result that a cache restored counts once."""

import pytest

from tests.support.cases import FIX, Triage
from tests.support.readings import case, failed, gradle, sample, suite, suites
from tests.support.reports import sha

RETRIED = '<flakyFailure message="no reply"/>'


def module(name, minute, body=""):
    return gradle(case(f"{name}()", body, classname=name, time=0.5), name=name, timestamp=stamp(minute))


def stamp(minute):
    return f"2026-03-02T{9 + minute // 60:02}:{minute % 60:02}:00Z"


def push(api, number, *modules, **parameters):
    files = [("report", (f"{n}.xml", text)) for n, text in enumerate(modules)]
    usual = {"env": "ci", "branch": "main", "commit": sha(number)}
    answer = api.client.post(f"{api.path}/uploads", files=files, params=usual | parameters)
    assert answer.status_code in (200, 201), answer.text
    return answer.json()


def test_a_restored_file_among_fresh_ones_counts_once_and_has_not_stopped(api):
    for number in range(12):
        receipt = push(
            api, number, module("cart", number), module("mail", min(number, 2), RETRIED * (number > 1))
        )

    assert (receipt["tests"], receipt["cached"], receipt["attempts"]["passed"]) == (2, 1, 1)
    assert receipt["warnings"] == []
    tests = api.tests()
    assert tests["mail()"]["attempts"] == {"passed": 3, "failed": 1, "skipped": 0}
    assert "topped running" not in api.client.get(f"{api.pages}/tests/{tests['mail()']['id']}").text
    assert tests["cart()"]["attempts"]["passed"] == 12
    assert len(api.get(f"/tests/{tests['mail()']['id']}/failures")["items"]) == 1
    run = api.get(f"/runs/{receipt['run']}")
    assert (run["at"], run["uploads"][0]["cached"]) == (stamp(11), 1)
    assert "1 test did not run here" in api.client.get(receipt["page"]).text


def test_a_test_seen_only_as_cached_says_so(api):
    push(api, 0, module("mail", 0), cached="true")
    push(api, 1, module("cart", 1))
    tests = api.tests()
    assert (tests["mail()"]["verdict"], tests["cart()"]["verdict"]) == ("unknown", "stable")
    assert "A cache restored its result" in tests["mail()"]["reason"]


def test_a_restored_suite_counts_once_in_a_merged_report(api):
    for number in range(3):
        api.run(suites(module("cart", number), module("mail", 0), timestamp=stamp(number)).encode())
    assert {name: test["attempts"]["passed"] for name, test in api.tests().items()} == {
        "cart()": 3,
        "mail()": 1,
    }


@pytest.mark.parametrize("written", [{}, {"timestamp": "1970-01-01T00:00:00"}, {"timestamp": "2026-03-02"}])
def test_equal_reports_with_no_time_stamp_are_real_runs(api, written):
    receipts = [push(api, number, suite(case(), **written)) for number in range(3)]
    assert [(each["cached"], each["warnings"]) for each in receipts] == [(0, [])] * 3
    assert api.tests()["test_a"]["attempts"]["passed"] == 3


def test_a_frozen_clock_is_no_cache(api):
    for number in range(3):
        push(api, number, suite(case(time=number + 1), timestamp=stamp(0)))
    assert api.tests()["test_a"]["attempts"]["passed"] == 3


def test_another_project_has_results_of_its_own(api, client):
    push(api, 0, module("cart", 0))
    assert (
        client.post("/api/v1/projects/other/uploads?env=ci", content=module("cart", 0)).json()["cached"] == 0
    )


def test_what_go_marks_or_the_sender_calls_cached_never_counts(api):
    assert push(api, 0, sample("gotestsum-cached"))["cached"] == 1
    assert push(api, 1, suite(case()), cached="true")["cached"] == 1
    assert api.get("/runs")["items"][0]["attempts"]["passed"] == 0


def test_the_same_files_with_another_side_say_what_they_are_stored_as(api):
    first = push(api, 0, module("cart", 0))
    dry = push(api, 0, module("cart", 0), env="local", dry_run="true")
    again = push(api, 0, module("cart", 0), env="local")

    assert (again["cached"], again["attempts"]["passed"]) == (1, 0)
    assert (
        f"run {first['run']} as upload {first['id']} (CI, branch main, commit {sha(0)[:7]})"
        in again["warnings"][0]
    )
    assert dry["warnings"] == again["warnings"]
    assert api.tests()["cart()"]["attempts"]["passed"] == 1


def test_the_same_timed_files_with_no_stamp_count_again_and_say_so(api):
    push(api, 0, suite(case(time=0.123)))
    again = push(api, 0, suite(case(time=0.123)), env="local")
    assert again["attempts"]["passed"] == 1
    assert "already stored in run" in again["warnings"][0]


def test_once_its_run_is_deleted_a_report_counts_again(api):
    first = push(api, 0, module("cart", 0))
    push(api, 1, module("cart", 0))
    assert api.client.delete(f"{api.path}/runs/{first['run']}").status_code == 204
    assert push(api, 2, module("cart", 0))["attempts"]["passed"] == 1
    assert len(api.tests()) == 1


def test_a_fresh_retry_of_a_cached_failure_is_a_first_attempt(api):
    first = suite(failed("a"), case("b"), timestamp=stamp(0))
    push(api, 0, first)
    receipt = push(api, 1, first, suite(case("a"), timestamp=stamp(5)))
    assert receipt["attempts"] == {"passed": 1, "failed": 0, "skipped": 0}
    assert api.tests()["a"]["impact"]["retries"] == 0


def test_a_cached_failure_keeps_the_gate_shut(api):
    push(api, 0, module("cart", 0, "<failure/>"))
    again = push(api, 1, module("cart", 0, "<failure/>"))
    judgement = api.client.post(f"{api.path}/uploads/{again['id']}/judgement").json()
    assert (judgement["failed"], judgement["excused"]) == (1, 0)


def test_a_cached_pass_is_no_proof_and_the_case_says_what_it_waits_for(api):
    triage = Triage(api)
    for number in range(10):
        push(api, number, module("mail", number, '<failure message="late"/>' * (number % 2)), commit=sha(0))
    claimed = triage.claim(api.tests()["mail()"]["case"])
    for number in range(10, 40):
        push(api, number, module("cart", number), module("mail", 10), ancestors=FIX)

    waiting = triage.get(claimed["id"])
    assert (waiting["stage"], waiting["verification"]["clean"]) == ("verifying", 1)
    assert waiting["verification"]["checks"][0]["uncounted"] == {"cached": 29}
    assert "--rerun-tasks" in waiting["verification"]["note"]
    page = api.client.get(f"{api.pages}/cases/{claimed['id']}").text
    assert "waiting for real runs" in page
    assert "--rerun-tasks" in page
