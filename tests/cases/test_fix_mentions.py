"""A commit that says "Fixes flake 12"."""

from datetime import timedelta

import pytest

from flakeboard.probe.reporting.git import history
from tests.support.checkouts import checkout, commit, git
from tests.support.databases import sqlite_only
from tests.support.reports import report, sha

DIAGNOSIS = {"reproduction": "Run it.", "cause": "time", "mechanism": "A race.", "hypothesis": "Wait."}


def fixes_in(folder):
    listed = history(folder, "HEAD").get("fixes", "").split(",")
    return dict(each.split(":")[:2] for each in listed if each)


def test_what_a_message_must_say(tmp_path):
    folder = checkout(tmp_path)
    for message in ("Does not fix flake 1", "Prefixes flake 2", "Fixes flake 3.5", "Fixes flake 40% of it"):
        commit(folder, message=message)
    commit(folder, message='Revert "Fixes flake 5"')
    assert fixes_in(folder) == {}

    commit(folder, message="Wait: fixes flake #12.")
    git(folder, "switch", "--quiet", "--create", "again")
    again = commit(folder, message="Wait longer\n\nFixes\nflakes 12, 13 and shop#14 for good")
    git(folder, "switch", "--quiet", "main")
    git(folder, "merge", "--no-ff", "--message", "Merge: Fixes flake 12, 15", "again")
    merge = git(folder, "rev-parse", "HEAD")
    assert fixes_in(folder) == {"12": again, "13": again, "shop/14": again, "15": merge}


class Story:
    def __init__(self, api, backend):
        self.api, self.now = api, backend.now()
        for run in range(12):
            api.run({"test_pay": "fail" if run % 2 else "pass"})

    def edit(self, **fields):
        answer = self.api.client.patch(f"{self.api.path}/cases/1", json=fields)
        assert answer.status_code == 200, answer.text

    def run(self, label, minutes_ago, case="1", outcome="pass", **parameters):
        fixes = f"{case}:{sha(label)}:{(self.now - timedelta(minutes=minutes_ago)).timestamp():.0f}"
        usual = {"commit": sha(label), "ancestors": sha("first"), "fixes": fixes}
        self.api.run({"test_pay": outcome}, **usual | parameters)
        return self.api.get("/cases/1")


@pytest.fixture
def story(api, backend):
    made = Story(api, backend)
    api.tests()
    return made


def test_the_fix_follows_a_rebase_but_no_backport_and_is_verified(story):
    story.edit(**DIAGNOSIS)
    case = story.run("draft", 30, branch="wait", pull_request=3)
    assert (case["stage"], case["fix_commit"]) == ("verifying", sha("draft"))

    assert story.run("squashed", 20)["fix_commit"] == sha("squashed")
    assert story.run("draft", 30, branch="wait", pull_request=3)["fix_commit"] == sha("squashed")
    assert story.run("backport", 10, branch="release")["fix_commit"] == sha("squashed")
    for _ in range(12):
        case = story.run("squashed", 20)
    assert (case["resolution"], case["verified"]) == ("fixed", True)


@sqlite_only
def test_a_case_with_no_diagnosis_keeps_the_fix_and_asks_once(story):
    for _ in range(2):
        case = story.run("fix", 5)
    assert (case["stage"], case["fix_commit"]) == ("detected", sha("fix"))
    assert case["missing_evidence"] == list(DIAGNOSIS)
    (asked,) = (e["text"] for e in story.api.get("/cases/1/events")["items"] if "says" in e["text"])
    assert "steps to reproduce, cause, mechanism, hypothesis" in asked

    story.edit(**DIAGNOSIS, stage="verifying")
    assert story.api.get("/cases/1")["verification"]["clean"] == 2


@sqlite_only
def test_a_mention_overrules_neither_a_relapse_nor_a_person(story):
    story.edit(**DIAGNOSIS)
    story.run("fix", 30)
    story.run("fix", 30, outcome="fail")
    case = story.run("fix", 30)
    assert (case["stage"], case["fix_commit"], case["reopened"]) == ("root_caused", None, 1)

    story.edit(hypothesis="Lock.", fix_commit=sha("by hand"), stage="verifying")
    assert story.run("other", 20)["fix_commit"] == sha("by hand")


@sqlite_only
def test_mentions_of_other_cases_change_nothing(story):
    assert story.run("older than the case", 3 * 24 * 60)["fix_commit"] is None
    assert story.run("mistyped", 5, case="99")["fix_commit"] is None
    assert story.run("elsewhere", 5, case="billing/1")["fix_commit"] is None
    assert story.run("here", 5, case="shop/1")["fix_commit"] == sha("here")
    assert story.api.send(report({"test_pay": "pass"}), fixes="1").status_code == 422
