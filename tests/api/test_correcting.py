"""A person corrects where an upload came from."""

import json

import pytest

from tests.support.pages import Pages
from tests.support.reports import report, sha


def patch(api, receipt, expect=200, **changes):
    answer = api.client.patch(f"{api.path}/uploads/{receipt['id']}", json=changes)
    assert answer.status_code == expect, answer.text
    return answer.json()


def sides(api):
    return sorted((run["env"], len(run["uploads"])) for run in api.get("/runs")["items"])


def test_verdicts_follow_a_corrected_commit(api):
    api.run({"test_pay": "pass"})
    mistaken = api.run({"test_pay": "fail"})
    assert api.tests()["test_pay"]["verdict"] == "flaky"

    upload = patch(api, mistaken, commit=sha("second").upper())

    assert (upload["commit"], upload["run"], upload["branch"]) == (sha("second"), mistaken["run"], "main")
    assert api.tests()["test_pay"]["verdict"] != "flaky"


def test_what_described_the_wrong_code_goes_with_it(api):
    receipt = api.run({"a": "pass"}, branch="x", pull_request="9", trigger="pull_request", head_commit=sha(1))
    assert patch(api, receipt, variant="linux")["pull_request"] == 9
    upload = patch(api, receipt, branch="main", commit=sha(2), variant=None)
    assert [upload[name] for name in ("pull_request", "trigger", "head_commit", "variant")] == [None] * 4


def test_a_shard_leaves_its_run_and_the_others_join_it(api):
    shards = [api.run({name: "pass"}, run="7", shard=name) for name in "ab"]
    patch(api, shards[0], env="local")
    assert sides(api) == [("ci", 1), ("local", 1)]
    patch(api, shards[1], env="local")
    assert sides(api) == [("local", 2)]
    api.run({"c": "pass"}, run="7", shard="c", env="local")
    assert sides(api) == [("local", 3)]


def test_sending_the_mistake_again_does_not_bring_it_back(api):
    receipt = api.send(report({"a": "pass"})).json()
    patch(api, receipt, env="local")
    assert api.send(report({"a": "pass"})).json()["duplicate"]
    assert sides(api) == [("local", 1)]


def test_a_correction_leaves_a_ruling_on_an_outage_alone(api):
    receipt = api.run({"a": "fail"})
    patch(api, receipt, marked_outage=True)
    assert patch(api, receipt, env="local")["marked_outage"] is True


@pytest.mark.parametrize("changes", [{}, {"env": None}, {"env": "cloud"}, {"commit": "HEAD"}, {"host": "x"}])
def test_a_bad_correction_changes_nothing(api, changes):
    receipt = api.run({"a": "pass"})
    before = api.get(f"/uploads/{receipt['id']}")
    assert patch(api, receipt, 422, **changes)["detail"]
    assert api.get(f"/uploads/{receipt['id']}") == before


def test_the_page_corrects_a_whole_run_and_only_what_was_changed(api):
    first, _ = (api.run({"a": "pass"}, run="7", variant=variant) for variant in ("linux", "macos"))
    page = f"{api.pages}/uploads/{first['id']}/correct"
    assert page in api.client.get(first["page"]).text
    shown = {"env": "ci", "branch": "main", "commit": sha("first"), "variant": "linux"}
    form = shown | {"seen": json.dumps(shown), "whole_run": "true"}
    patch(api, first, branch="release")

    refused = api.client.post(page, data=form | {"commit": "HEAD", "variant": "typed"})
    clash = api.client.post(page, data=form | {"branch": "mine"})
    saved = api.client.post(page, data=form | {"env": "local", "variant": "arch"})

    assert refused.status_code == 422
    assert 'value="typed"' in refused.text
    assert "Branch Saved now release Yours mine" in Pages.read(clash, 409).text
    assert f"Local run {first['run']}" in saved.text
    uploads = api.get(f"/runs/{first['run']}")["uploads"]
    assert [(each["env"], each["branch"], each["variant"]) for each in uploads] == [
        ("local", "release", "arch"),
        ("local", "main", "macos"),
    ]
