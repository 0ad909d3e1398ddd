"""A pull request's answer, in the API and on its page."""

from datetime import timedelta

import pytest

from flakeboard.client.answers import parse_answer
from flakeboard.services.pull_requests import LOCK_LIFE
from flakeboard.wire.quarantines import Judgement
from flakeboard.wire.summaries import sections
from tests.support.databases import sqlite_only
from tests.support.pages import Html
from tests.support.reports import report, sha

GREEN = {"test_pay": "pass", "test_tax": "pass"}


def push(api, outcomes, head="one", run=None, **more):
    origin = {"branch": "tax", "pull_request": 9, "trigger": "pull_request", "run": run or head}
    return api.run(outcomes, **origin | {"commit": sha(f"merge {head}"), "head_commit": sha(head)} | more)


def main(api, runs=40):
    for _ in range(runs):
        api.run(GREEN)


def groups(api):
    answer = api.get("/pull-requests/9")
    named = {s["group"]: [e["name"].rpartition("::")[2] for e in s["entries"]] for s in answer["sections"]}
    return answer["cause"], named


def test_the_summary_the_api_and_the_page_give_one_answer(api):
    names = ("test_new", "test_racy", "test_flaky", "test_broken")
    steady = dict.fromkeys((*names, *(f"test_{n}" for n in range(40))), "pass")
    for n in range(30):
        odd = {"test_flaky": "retry" if n % 6 == 2 else "pass", "test_broken": "fail" if n > 25 else "pass"}
        api.run(steady | odd, commit=sha(n))
    upload = push(api, steady | dict.fromkeys(names, "fail") | {"test_racy": "retry"})["id"]

    answer = api.get("/pull-requests/9")
    judged = parse_answer(Judgement, api.client.post(f"{api.path}/uploads/{upload}/judgement").json())
    page = Html(api.client.get(f"{api.pages}/pull-requests/9").text).text

    assert answer["headline"] == "1 new, 1 made flaky, 1 known flaky, 1 already broken"
    assert answer["answer"] == "This change is the likely cause of 2 failures."
    entries = [entry for section in answer["sections"] for entry in section["entries"]]
    assert [entry["facts"].removesuffix(", fails 1 of 1 on this pull request") for entry in entries] == [
        "never failed on main in 30 runs",
        "passed on a retry, never failed on main in 30 runs",
        "flakes in 17% (5 of 30 runs)",
        f"has failed 4 times on main since {sha(26)[:7]}",
    ]
    assert entries == [vars(e) for section in sections([judged], str, False, False) for e in section.entries]
    for words in (
        answer["answer"],
        *(entry[part] for entry in entries for part in ("name", "message", "facts")),
    ):
        assert words.lower() in page.lower()
    assert len(api.get("/runs", pull_request=9)["items"]) == 1
    assert "1 run of pull request 9" in Html(api.client.get(f"{api.pages}/runs?pull_request=9").text).text


@sqlite_only
def test_every_job_of_the_latest_push_counts_and_a_silent_one_is_awaited(api):
    main(api, 3)
    push(api, {"test_pay": "fail"}, shard="a")
    push(api, {"test_tax": "fail"}, shard="b", run="another workflow")
    assert groups(api) == ("this_change", {"new": ["test_tax", "test_pay"]})

    push(api, {"test_pay": "pass"}, "two", shard="a")
    answer = api.get("/pull-requests/9")
    assert (answer["cause"], answer["answer"]) == ("unknown", "No test failed so far.")
    assert answer["notes"] == ["Failed on the push before, and not reported since: b."]

    push(api, {"test_tax": "pass"}, "two", shard="b")
    answer = api.get("/pull-requests/9")
    assert (answer["cause"], answer["notes"], answer["commit"]) == (None, [], sha("two"))


@sqlite_only
@pytest.mark.parametrize(
    ("late", "head"),
    [({"run_attempt": 2}, "two"), ({"shard": "slow", "run": "e2e"}, "two"), ({"run": "forced back"}, "one")],
)
def test_an_old_push_speaks_again_only_if_it_is_pushed_again(api, late, head):
    push(api, GREEN)
    push(api, GREEN, "two")
    push(api, GREEN, **late)
    push(api, GREEN, "three", env="local")
    assert api.get("/pull-requests/9")["commit"] == sha(head)


@sqlite_only
@pytest.mark.parametrize(
    ("runs", "name", "expected"),
    [
        (40, "test_tax", ("this_change", "made_flaky")),
        (10, "test_tax", ("unknown", "new")),
        (10, "test_added", ("this_change", "made_flaky")),
        (0, "test_added", ("unknown", "new")),
    ],
)
def test_a_pass_on_a_re_run_blames_the_change_only_on_evidence(api, runs, name, expected):
    main(api, runs)
    push(api, GREEN | {name: "fail"})
    push(api, GREEN | {name: "pass"}, run_attempt=2)
    assert groups(api) == (expected[0], {expected[1]: [name]})
    assert api.get("/pull-requests/9")["failures"][0]["passed_on_rerun"]


@sqlite_only
def test_a_pass_in_another_leg_of_the_same_run_hides_nothing(api):
    main(api)
    push(api, GREEN | {"test_tax": "fail"}, shard="postgres")
    push(api, GREEN, shard="sqlite")
    assert groups(api) == ("this_change", {"new": ["test_tax"]})


@sqlite_only
def test_known_flakes_and_outages_are_not_the_change_s_doing_and_a_retry_needs_no_comment(api):
    many = {f"test_{n}": "pass" for n in range(30)}
    for n in range(20):
        api.run(many | {"test_0": "retry" if n % 4 else "pass"})
    push(api, many | {"test_0": "retry"})
    assert groups(api) == ("elsewhere", {"known_flaky": ["test_0"]})
    assert not api.get("/pull-requests/9")["needs_comment"]

    down = push(api, report(dict.fromkeys(many, "fail"), message="ConnectionError: db is down"), "two")
    api.client.patch(f"{api.path}/uploads/{down['id']}", json={"marked_outage": True})
    answer = api.get("/pull-requests/9")
    assert (answer["cause"], answer["headline"], answer["needs_comment"]) == (
        "elsewhere",
        "30 in an outage",
        True,
    )


@sqlite_only
def test_names_stay_text_on_the_page_and_an_unknown_number_is_not_found(api):
    odd = "<x-odd>"
    push(api, report({odd: "fail"}, message=odd), branch=odd, shard=odd, variant=odd)
    page = Html(api.client.get(f"{api.pages}/pull-requests/9").text)
    assert odd in page.text
    assert "x-odd" not in dict(page.elements)
    assert [api.client.get(f"{at}/pull-requests/8").status_code for at in (api.path, api.pages)] == [404, 404]


def test_one_job_at_a_time_may_create_the_comment_and_a_lost_lock_lapses(api, backend, monkeypatch):
    push(api, GREEN)

    def lock(number=9, method="POST"):
        return api.client.request(method, f"{api.path}/pull-requests/{number}/comment-lock").status_code

    assert [lock(), lock(), lock(10), lock(method="DELETE"), lock(), lock()] == [204, 409, 204, 204, 204, 409]
    later = backend.now() + LOCK_LIFE + timedelta(seconds=1)
    monkeypatch.setattr(backend, "now", lambda: later)
    assert lock() == 204


@sqlite_only
@pytest.mark.parametrize(("message", "headline"), [("KeyError: 1", "1 already broken"), ("OSError", "1 new")])
def test_a_breakage_reaches_a_variant_that_main_never_runs_by_its_signature(api, message, headline):
    for n in range(12):
        api.run(report({"test_tax": "fail" if n > 7 else "pass"}, message="KeyError: 1"), commit=sha(n))
    push(api, report({"test_tax": "fail"}, message=message), variant="python3.13")
    assert api.get("/pull-requests/9")["headline"] == headline
