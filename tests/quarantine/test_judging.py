import pytest

from tests.support.databases import sqlite_only
from tests.support.quarantining import OTHER_WAY, SELDOM, failing_attempts
from tests.support.reports import report, sha

pytestmark = sqlite_only


def test_a_new_way_of_failing_is_never_excused_until_a_person_adds_it(keeper):
    keeper.quarantined()
    for _ in range(3):
        refused = keeper.fail(message=OTHER_WAY)
        assert (refused["ground"], refused["group"]) == ("new_signature", "new")
        keeper.runs("p")
    signature = f"{keeper.path()}/signatures/{refused['signature']}"
    keeper.send("PUT", signature)
    assert keeper.fail(message=OTHER_WAY)["excused"]
    keeper.send("DELETE", signature, expect=204)
    assert not keeper.fail(message=OTHER_WAY)["excused"]


def test_a_new_way_on_a_retry_is_not_covered_by_the_first_attempt(keeper):
    keeper.quarantined()
    body = failing_attempts(2).replace(b'<rerunFailure message="Timeout', b'<rerunFailure message="Key')
    assert keeper.judge(body)["failures"][0]["ground"] == "new_signature"


def test_a_failure_that_says_nothing_takes_any_failure(keeper, api):
    for outcome in ("fail", "pass", "fail", "pass"):
        api.run(report({"test_pay": outcome}, message=""))
    assert keeper.put()["signatures"] == []
    refused = keeper.fail(message="")
    assert refused["ground"] == "no_details"
    keeper.send("PUT", f"{keeper.path()}/signatures/{refused['signature']}", expect=422)
    keeper.put(expect=200, any_failure=True)
    assert keeper.fail(message="")["ground"] == "any_failure"


def test_any_failure_covers_neither_a_crash_nor_an_outage(keeper, api):
    others = [f"test_{n}" for n in range(12)]
    for _ in range(4):
        api.run(dict.fromkeys(others, "pass"))
    keeper.quarantined(any_failure=True)
    assert keeper.fail(message="worker 'gw1' crashed while running 'a.py::test_pay'")["ground"] == "crash"
    down = report(dict.fromkeys(["test_pay", *others], "fail"), message="OSError: the database is down")
    judgement = keeper.judge(down)
    assert (judgement["excused"], judgement["groups"]["outage"]) == (0, 13)
    assert {each["ground"] for each in judgement["failures"]} == {"outage", "not_quarantined"}


def test_a_collection_error_cannot_be_quarantined(keeper):
    error = '<error message="collection failure">E   ImportError: no module</error>'
    case = f'<testcase classname="" name="tests.test_shop">{error}</testcase>'
    (failure,) = keeper.judge(f'<testsuite name="pytest">{case}</testsuite>'.encode())["failures"]
    assert failure["ground"] == "stand_in"
    assert "never excused" in keeper.put("tests.test_shop", expect=422)["detail"]


def test_failing_every_retry_is_excused_only_while_the_rate_explains_it(keeper):
    keeper.quarantined(SELDOM.replace("f", "r"))
    assert keeper.judge(failing_attempts(2))["excused"] == 1
    keeper.runs("p")
    (failure,) = keeper.judge(failing_attempts(5))["failures"]
    assert (failure["ground"], failure["group"]) == ("every_retry", "new")


def test_a_flake_whose_retries_always_fail_with_it_is_still_excused(keeper, api):
    for _ in range(3):
        api.run(failing_attempts(5))
        keeper.runs("p" * 9)
    keeper.put()
    assert keeper.judge(failing_attempts(5))["excused"] == 1


def test_a_pull_request_on_which_it_keeps_failing_is_not_excused(keeper):
    keeper.quarantined()

    def push(number, commit):
        return keeper.fail(branch="main", pull_request=number, commit=sha(commit))["ground"]

    grounds = []
    for commit in "abc":
        grounds.append(push(7, commit))
        keeper.runs("p")  # passes elsewhere are no help
    assert grounds == ["known_signature", "known_signature", "streak"]
    assert push(8, "d") == "known_signature"
    keeper.runs("p", pull_request=7, commit=sha("e"))
    assert push(7, "f") == "known_signature"


def test_a_streak_does_not_vouch_for_itself_and_ends_in_broken(keeper):
    keeper.quarantined(SELDOM)
    judged = [keeper.fail(commit=sha(number)) for number in range(8)]
    assert [each["excused"] for each in judged] == [True] * 3 + [False] * 5
    assert (judged[-1]["ground"], judged[-1]["group"]) == ("broken", "broken")


def test_failures_are_sorted_with_no_quarantine(keeper, api):
    names = ("test_new", "test_flaky", "test_broken")
    for flaky in ("pass", "fail", "pass", "fail", "pass"):
        api.run(dict(zip(names, ("pass", flaky, "pass"), strict=True)))
    for number in range(3):
        api.run(dict(zip(names, ("pass", "pass", "fail"), strict=True)), commit=sha(number))
    judgement = keeper.judge(dict.fromkeys(names, "fail"), branch="feature", commit=sha("feature"))
    assert [(each["name"], each["group"]) for each in judgement["failures"]] == list(
        zip(names, ("new", "known_flaky", "broken"), strict=True)
    )
    flake = judgement["failures"][1]
    assert flake["flake_rate"] > 0
    assert api.client.get(flake["case_page"]).status_code == 200


def test_an_upload_counts_once_and_only_for_a_gate(keeper, api):
    keeper.quarantined()
    upload = keeper.judge({"test_pay": "fail", "test_steady": "pass"}, gate=False)["upload"]
    assert api.get(keeper.path())["excused"] == 0
    for _ in range(2):
        assert keeper.send("POST", f"/uploads/{upload}/judgement", gate=True)["excused"] == 1
    assert api.get(keeper.path())["excused"] == 1


def test_a_run_that_stays_red_is_not_counted_as_excused(keeper, api):
    keeper.quarantined()
    assert keeper.judge({"test_pay": "fail", "test_steady": "fail"})["excused"] == 1
    assert api.get(keeper.path())["excused"] == 0


def test_a_report_that_ends_at_the_failure_is_seen_to_have_stopped_there(keeper):
    keeper.quarantined()
    assert keeper.judge({"test_pay": "fail"})["tests_never_reached"] == 1
    assert keeper.judge({"test_pay": "fail", "test_steady": "skip"})["tests_never_reached"] == 1
    assert keeper.judge({"test_steady": "pass", "test_pay": "fail"})["tests_never_reached"] == 0
    assert keeper.judge({"test_pay": "fail"}, shard="2")["tests_never_reached"] == 0


def test_tests_that_always_run_are_missed_wherever_the_report_ends(keeper, api):
    keeper.quarantined()

    def missed(*others, shard):
        outcomes = {"test_pay": "fail"} | dict.fromkeys(others, "pass")
        return keeper.judge(outcomes, shard=shard)["tests_never_reached"]

    for shard, names in [("whole", "abc"), ("whole", "abcd"), ("chosen", "abc"), ("chosen", "def")]:
        api.run(dict.fromkeys(["test_pay", *names], "pass"), shard=shard)
    assert missed(*"a", shard="whole") == 2
    assert missed(*"abc", shard="whole") == 0
    assert missed(*"abz", shard="whole") == 0
    assert missed(*"d", shard="chosen") == 0


@pytest.mark.parametrize(
    "failure",
    [
        '<failure message="SEGFAULT"/>',
        '<failure message="Subprocess aborted"/>',
        '<failure message="Unable to find executable"/>',
        '<failure type="test abort" message="process aborted with signal 11 (SIGSEGV)"/>',
        '<failure message="Error: worker process exited unexpectedly (code=null, signal=SIGKILL)"/>',
        "<failure>fatal error: concurrent map writes</failure>",
    ],
)
def test_any_failure_does_not_cover_another_runners_crash(keeper, failure):
    keeper.quarantined(any_failure=True)
    case = f'<testcase classname="tests.test_shop" name="test_pay">{failure}</testcase>'
    (judged,) = keeper.judge(f'<testsuite name="unit">{case}</testsuite>'.encode())["failures"]
    assert judged["ground"] == "crash"


def test_a_hollow_pass_is_new_when_it_comes_to_light_and_not_afterwards(keeper, api):
    def passing(assertions):
        case = f'<testcase classname="tests.test_shop" name="test_lock" assertions="{assertions}"/>'
        return f'<testsuite name="unit">{case}</testsuite>'.encode()

    kinds = []
    for _ in range(10):
        api.run(passing(2), env="local", host="laptop")
        kinds += [finding["kind"] for finding in keeper.judge(passing(0))["introduced"]]
    assert kinds == ["hollow"]


def test_a_judgement_gives_each_test_its_own_real_message(keeper):
    cases = "".join(
        f'<testcase classname="a" name="{name}"><failure message="no answer after {wait} ms"/></testcase>'
        for name, wait in (("test_pay", 500), ("test_ship", 750))
    )
    failures = keeper.judge(f"<testsuite>{cases}</testsuite>".encode())["failures"]

    assert {each["signature_text"] for each in failures} == {"no answer after <duration>"}
    assert {each["name"]: each["message"] for each in failures} == {
        "test_pay": "no answer after 500 ms",
        "test_ship": "no answer after 750 ms",
    }
