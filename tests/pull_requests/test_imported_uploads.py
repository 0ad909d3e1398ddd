"""What the server makes of uploads that an import marks."""

import json
from pathlib import Path

import pytest

from tests.support.alerts import Shop, open_inbox
from tests.support.databases import sqlite_only
from tests.support.reports import report, sha

RED, GREEN = ({"test_pay": outcome, "test_tax": "pass"} for outcome in ("fail", "pass"))


@sqlite_only
@pytest.mark.parametrize("settings_overrides", [{"allow_private_destinations": True}])
def test_an_import_raises_no_alert_even_of_a_run_that_has_just_ended(backend, api):
    with open_inbox() as inbox:
        shop = Shop(backend, api, inbox)
        shop.run({"test_pay": "pass"})
        shop.add()
        assert shop.run({"test_pay": "retry"}, imported=True, run="1")["test_pay"]["verdict"] == "flaky"
        shop.run({"test_pay": "pass"})
        assert shop.alerts() == []
        shop.run({"test_tax": "retry"}, module="tax")
        assert shop.alerts() == [("test.flaky", "test_tax")]


def test_only_the_same_job_is_taken_for_a_duplicate(api):
    def is_new(outcomes, **more):
        answer = api.send(report(outcomes), **{"run": "7", "commit": sha("a"), "dry_run": True} | more)
        return not answer.json()["duplicate"]

    api.run(RED, run="7", commit=sha("a"), imported=True)
    api.run(RED, run="8/1", commit=sha("a"))

    assert not is_new(RED, variant="linux", host="runner")
    assert not is_new(GREEN, run="8", imported=True)
    assert is_new(GREEN)  # a gate must be told of its own failures, and of no others
    assert is_new(RED | {"test_tax": "fail"})
    assert is_new({"test_of_another_shard": "pass"}, run="8", imported=True)
    assert is_new(RED, run_attempt=2)
    assert is_new(RED, commit=sha("b"))
    assert api.get("/run-keys") == {"keys": ["7", "8"]}


@sqlite_only
def test_imported_history_carries_on_in_the_live_job_s_variant_if_there_is_only_one(api):
    def variants():
        return [each["variant"] for each in api.tests()["test_pay"]["variants"]]

    for n in range(6):
        api.run(RED if n % 2 else GREEN, run=n, shard="junit", imported=True)
    api.run({"test_of_another_job": "pass"}, variant="linux node22", shard="web")
    api.run(GREEN, variant="linux", shard="test")
    assert variants() == ["linux"]

    api.run(GREEN, variant="windows", shard="test")
    assert "" in variants()


@pytest.mark.parametrize("live_first", [True, False])
@pytest.mark.parametrize("pull_request", [None, 9])
def test_a_job_is_stored_once_whichever_way_comes_first(
    host, run_import, flakeboard, project, live_first, pull_request
):
    on_github = hasattr(host, "starts")
    proposed = {"event": "pull_request", "head_branch": "tax", "pull_requests": [{"number": 9}]}
    proposed |= {"ref": "refs/merge-requests/9/head", "source": "merge_request_event"}
    run = host.add_run(
        0, {"test": report(RED)}, head_sha=sha("a"), sha=sha("a"), **proposed if pull_request else {}
    )
    Path("junit.xml").write_bytes(report(RED).replace(b"0.25", b"0.26"))  # as the probe's report differs
    Path("event.json").write_text(
        json.dumps({"pull_request": {"head": {"sha": sha("a")}}} if pull_request else {})
    )
    tested = sha("merge" if pull_request and on_github else "a")
    job = host.job(run["id"], tested, pull_request, GITHUB_EVENT_PATH="event.json", CI_JOB_ID="5000")
    job["CI_JOB_URL"] = f"{host.url}/shop/shop/-/jobs/5000"

    steps = [lambda: flakeboard("upload", "junit.xml", **job).output, lambda: run_import(host)]
    first, second = steps if live_first else steps[::-1]
    first()
    assert ("1 already there" if live_first else "Duplicate") in second()
    (only,) = project.get("/runs")["items"]
    (stored,) = only["uploads"]
    assert (stored["head_commit"] or stored["commit"], stored["pull_request"]) == (sha("a"), pull_request)
    assert (stored["branch"], stored["trigger"]) == (
        ("tax", "pull_request") if pull_request else ("main", "push")
    )
    assert stored["url"] == (run["html_url"] if on_github else job["CI_JOB_URL"])
