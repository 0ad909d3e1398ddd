"""Jobs whose variables name other code than was tested."""

import json
from types import SimpleNamespace

import pytest

from flakeboard.probe.reporting.facts import detect
from tests.support.checkouts import checkout, commit, git, write
from tests.support.databases import sqlite_only

CODE = ("commit", "head_commit", "branch", "trigger", "pull_request")
PROPOSED = {"trigger": "pull_request", "pull_request": "9"}


@pytest.fixture
def shop(tmp_path):
    """`head` is a change to `main`, and `trial` a merge of the two. `main` is checked out."""
    repo = checkout(tmp_path / "shop")
    main = commit(repo, message="Add the cart (#4)")
    git(repo, "update-ref", "refs/remotes/origin/main", main)
    git(repo, "checkout", "-qb", "coupons")
    head = commit(repo)
    git(repo, "checkout", "-q", "--detach", main)
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge coupons\n\nSee merge request shop/shop!9", head)
    trial = git(repo, "rev-parse", "HEAD")
    git(repo, "checkout", "-q", "main")

    def github(event, **payload):
        write(tmp_path, {"event.json": json.dumps({"repository": {"default_branch": "main"}, **payload})})
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_SHA": main,
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_RUN_ID": "1",
            "GITHUB_REPOSITORY": "shop/shop",
            "GITHUB_SERVER_URL": "https://hub.example",
        }

    def following(**changes):
        run = {"id": 5, "run_attempt": 2, "event": "pull_request", "head_sha": head, "head_branch": "coupons"}
        return github("workflow_run", workflow_run=run | {"pull_requests": [{"number": 9}]} | changes)

    def facts(environ, at="main", ran_here=False, **given):
        git(repo, "checkout", "-q", at)
        return detect(repo, environ, {"shard": "all", **given}, ran_here=ran_here)

    def code(*arguments, **keywords):
        return {
            name: value for name, value in facts(*arguments, **keywords).parameters.items() if name in CODE
        }

    return SimpleNamespace(
        repo=repo,
        main=main,
        head=head,
        trial=trial,
        github=github,
        following=following,
        facts=facts,
        code=code,
    )


def test_a_comments_job_is_the_pull_requests_unless_it_has_main_checked_out(shop, tmp_path):
    job = shop.github("issue_comment", issue={"number": 9, "pull_request": {}})
    assert shop.code(job, "coupons") == {"commit": shop.head, "branch": "coupons", **PROPOSED}
    assert shop.code(job, shop.trial) == {"commit": shop.trial, **PROPOSED}
    assert shop.code(job, commit=shop.head) == {"commit": shop.head, **PROPOSED}
    assert shop.code(job) == {"commit": shop.main, "branch": "main"}
    assert "has the base branch checked out" in shop.facts(job).warnings[0]
    assert shop.facts(job, ran_here=True).warnings == []

    unknown = detect(tmp_path, job, {}).parameters
    assert (unknown.get("commit"), unknown.get("branch"), unknown["pull_request"]) == (None, None, "9")


def test_pull_request_target_tests_what_it_checks_out(shop):
    job = shop.github(
        "pull_request_target", pull_request={"number": 9, "head": {"sha": shop.head, "ref": "main"}}
    )
    proposed = {"branch": "pull/9", **PROPOSED}
    assert shop.code(job) == {"commit": shop.main, "branch": "main"}
    assert shop.code(job, shop.head) == {"commit": shop.head, **proposed}
    assert shop.code(job, shop.trial) == {"commit": shop.trial, "head_commit": shop.head, **proposed}

    write(shop.repo, {"code.py": "the pull request's patch"})
    assert shop.code(job) == {"commit": shop.main, **proposed}


def test_the_job_of_a_pull_request_that_was_just_merged_tests_main(shop):
    job = shop.github("pull_request", pull_request={"number": 9, "merged": True}) | {
        "GITHUB_HEAD_REF": "coupons"
    }
    assert shop.code(job) == {"commit": shop.main, "branch": "main"}


def test_a_workflow_run_job_uploads_as_the_run_that_it_follows(shop):
    found = shop.facts(shop.following())
    assert shop.code(shop.following()) == {"commit": shop.head, "branch": "coupons", **PROPOSED}
    assert [found.parameters[name] for name in ("run", "run_attempt", "url")] == [
        "5",
        "2",
        "https://hub.example/shop/shop/actions/runs/5",
    ]
    assert (found.here, found.parameters.get("tree")) == (False, None)


@pytest.mark.parametrize(
    ("source", "branch"), [({"full_name": "fork/shop"}, "fork:main"), (None, "pull/{:.7}")]
)
def test_a_forks_main_stays_apart_though_its_pull_request_is_not_named(shop, source, branch):
    job = shop.following(head_branch="main", head_repository=source, pull_requests=[])
    assert shop.code(job) == {
        "commit": shop.head,
        "branch": branch.format(shop.head),
        "trigger": "pull_request",
    }


@sqlite_only
def test_a_forks_failure_does_not_make_a_stable_test_flaky(shop, api):
    for _ in range(5):
        api.run({"test_pay": "pass"}, commit=shop.main)
    fork = shop.following(head_branch="main", head_repository={"full_name": "fork/shop"}, pull_requests=[])
    api.run({"test_pay": "fail"}, **shop.facts(fork).parameters)
    api.run({"test_pay": "pass"}, commit=shop.main)
    assert api.tests()["test_pay"]["verdict"] == "stable"


def test_a_push_is_no_pull_request_because_one_is_open_from_its_branch(shop):
    job = shop.following(event="push", head_branch="main", head_sha=shop.main)
    assert shop.code(job) == {"commit": shop.main, "branch": "main", "trigger": "push"}


@pytest.mark.parametrize(
    "changes", [{"event": "issue_comment"}, {"event": "workflow_run"}, {"head_sha": None}]
)
def test_a_followed_run_that_does_not_say_what_it_tested_is_not_mains(shop, changes):
    assert shop.code(shop.following(head_branch="main", **changes)) == {"branch": "run/5"}


@pytest.mark.parametrize("told", [{"ran_here": True}, {"commit": "HEAD"}])
def test_a_workflow_run_job_may_run_tests_of_its_own(shop, told):
    assert shop.code(shop.following(), **told) == {"commit": shop.main, "branch": "main"}
    merged = {"commit": shop.trial, "head_commit": shop.head, "branch": "coupons", **PROPOSED}
    assert shop.code(shop.following(), shop.trial, **told) == merged


def test_any_job_that_checks_out_other_code_leaves_its_branch_behind(shop):
    job = shop.github("workflow_dispatch")
    assert shop.code(job, "coupons")["branch"] == "coupons"
    assert "branch" not in shop.code(job, shop.head)
    assert "branch" not in shop.code(job, commit=shop.head)
    assert "--branch" in shop.facts(job, shop.head).warnings[0]
    assert shop.facts(job, shop.head, branch="release").warnings == []
    assert shop.code(job, "main~")["branch"] == "main"

    merging = {"JENKINS_HOME": "/jenkins", "GIT_COMMIT": shop.head, "GIT_BRANCH": "origin/coupons"}
    assert shop.code(merging, shop.trial)["branch"] == "coupons"


def test_a_trial_merge_does_not_merge_its_own_request(shop):
    job = {"GITLAB_CI": "true", "CI_COMMIT_SHA": shop.trial}
    jobs = [job | {"CI_MERGE_REQUEST_IID": "9"}, job | {"CI_COMMIT_BRANCH": "main"}]
    assert [shop.facts(each, shop.trial).parameters["merged_pull_requests"] for each in jobs] == ["4", "9,4"]


def test_circleci_builds_the_default_branch_even_if_a_pull_request_is_open_from_it(shop):
    job = {"CIRCLECI": "true", "CIRCLE_BRANCH": "main", "CIRCLE_PULL_REQUEST": "https://hub.example/pull/9"}
    assert shop.code(job) == {"commit": shop.main, "branch": "main"}
    assert shop.code(job, default_branch="develop") == {"commit": shop.main, "branch": "main", **PROPOSED}


def test_another_users_checkout_is_read_only_if_it_is_the_jobs_workspace(shop, monkeypatch):
    job = shop.github("push")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(shop.repo / "none"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    monkeypatch.setenv("GITHUB_WORKSPACE", str(shop.repo.with_name("elsewhere")))
    refused = shop.facts(job)
    assert "ancestors" not in refused.parameters
    assert "safe.directory" in refused.warnings[0]

    monkeypatch.setenv("GITHUB_WORKSPACE", str(shop.repo))
    read = shop.facts(job)
    assert (read.parameters["ancestors"], read.warnings) == (git(shop.repo, "rev-parse", "main~"), [])
