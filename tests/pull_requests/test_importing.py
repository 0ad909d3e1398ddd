"""`flakeboard import`, against the stand-ins and a real server."""

import math
import shutil

import pytest

from flakeboard.client import importing
from flakeboard.client.code_hosts.api import BACK_OFF
from tests.support.checkouts import checkout, commit
from tests.support.code_hosts import TOKEN, Fault, moment, zipped
from tests.support.databases import sqlite_only
from tests.support.reports import report, sha

GREEN = report({"test_pay": "pass", "test_tax": "pass"})
RED = report({"test_pay": "fail", "test_tax": "pass"})
DOWNLOAD = r"/zip$|/jobs/\d+/artifacts$"
LISTING = r"/runs$|/pipelines$"


def uploads(project, *names):
    """Oldest first."""
    found = [each for run in project.get("/runs")["items"] for each in run["uploads"]]
    found.sort(key=lambda each: each["id"])
    return [tuple(each[name] for name in names) for each in found] if names else found


def test_history_arrives_once_and_ends_with_the_costliest_flake(host, run_import, project, server):
    for hour in range(7):
        run = host.add_run(hour, {"test": RED if hour in (1, 4) else GREEN})
        if hour in (1, 4):
            host.run_again(run, hour + 0.5, {"test": GREEN})
    host.add_run(7, {"test": None, "site": {"index.html": "<p>", "pom.xml": "<project/>"}})

    said = run_import(host)

    assert "8/8" in said
    assert "9 stored, 1 expired, 1 with no report" in said
    assert "test_pay: 2 red runs" in said
    assert said.endswith(f"{server.url}{project.pages}/board\n")
    assert project.tests()["test_pay"]["verdict"] == "flaky"
    assert uploads(project, "commit", "branch", "trigger", "run_attempt", "started_at", "variant")[1:3] == [
        (sha(1001), "main", "push", 1, moment(1), None),
        (sha(1001), "main", "push", 2, moment(1.5), None),
    ]
    assert len(host.storage.requests) == 10
    assert TOKEN not in said + str([each.headers for each in host.storage.requests])

    host.run_again(host.runs[0], 9, {"test": GREEN})
    assert "7 of them done before" in run_import(host)
    assert len(host.storage.requests) == 12
    shutil.rmtree("state")
    assert "10 already there" in run_import(host, "--variant", "linux")
    assert len(uploads(project)) == 10

    assert server.client.delete(project.path, params={"confirm": project.name}).is_success
    assert "10 stored" in run_import(host)


def test_an_interrupted_import_carries_on(host, run_import, project, monkeypatch):
    for hour in range(4):
        host.add_run(hour, {"test": GREEN})
    host.faults.append(Fault("/1002/", (429, {}, {"Retry-After": 5})))

    def interrupt(seconds):
        if seconds == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr("time.sleep", interrupt)
    assert "again to carry on" in run_import(host, expect=130)
    assert len(uploads(project)) == 2
    run_import(host)
    assert (len(uploads(project)), len(host.storage.requests)) == (4, 4)


def test_a_matrix_gets_variants_and_shards_do_not(host, run_import, project):
    for hour in range(3):
        legs = {"unit-linux": GREEN, "unit-windows": RED}
        host.add_run(hour, legs | {f"e2e {n}/2": report({f"test_e2e_{n}": "pass"}) for n in (1, 2)})
    host.add_run(3, {"unit-windows": RED})

    assert "these run the same tests: unit-linux, unit-windows" in run_import(host)
    assert set(uploads(project, "shard", "variant")) == {
        *((name, name) for name in legs),
        *((f"e2e {n}/2", None) for n in (1, 2)),
    }
    assert project.tests()["test_pay"]["verdict"] == "broken"


def test_what_an_artifact_may_hold(github, run_import, project):
    def stamped(name):
        return report({name: "pass"}).replace(b'"unit"', b'"unit" timestamp="2026-03-02T09:01:00"')

    mixed = {"a/junit.xml": stamped("test_a"), "a/checkstyle.xml": "<checkstyle/>", "a/log.txt": "done"}
    mixed["../b.xml"] = report({"test_utf16": "pass"}).decode().encode("utf-16")
    artifacts = {f"junit-{sha(1)}-1000-1": mixed, "junit-c": stamped("test_c"), "junit-d": stamped("test_d")}
    artifacts |= {"merged": {"c.xml": stamped("test_c"), "d.xml": stamped("test_d")}, "cut": GREEN[:-20]}
    github.add_run(0, artifacts | {"nested": {"in.zip": zipped(GREEN)}, "image": {"a.bin": bytes(1_100_000)}})

    said = run_import(github, "--max-size", "1")

    assert "3 stored, 1 already there, 1 too large, 2 unreadable" in said
    assert "is truncated" in said
    assert uploads(project, "shard", "tests", "variant") == [
        *(("junit", 2, None), ("junit-c", 1, None), ("junit-d", 1, None))
    ]
    assert len(github.storage.requests) == 6


def test_large_artifacts_with_no_report_stop_being_fetched_unless_named(github, run_import, monkeypatch):
    monkeypatch.setattr(importing, "LARGE_BYTES", 1000)
    for hour in (-24 * 100, *range(5)):
        github.add_run(hour, {"dist": {"app.bin": bytes(2000)}, "junit": GREEN})
    assert "Found     5 runs" in run_import(github)
    assert len(github.storage.requests) == 5 + importing.TRIES_OF_A_LARGE_NAME
    assert "Artifacts 6 with no report" in run_import(github, "--artifact", "d*", "--days", "200")
    assert len(github.storage.requests) == 8 + 6


def test_github_s_runs_are_filed_by_what_they_tested(github, run_import, project):
    fork = {"head_repository": {"full_name": "outside/shop"}, "event": "pull_request", "head_branch": "main"}
    github.pull_requests += [
        {
            "number": n,
            "head": {"label": "outside:main"},
            "created_at": moment(start),
            "closed_at": moment(end),
        }
        for n, start, end in [(4, -9, -5), (5, -1, 2)]
    ]
    github.tags.append("v1")
    github.add_run(0, {"junit": RED}, head_sha=sha("fork"), **fork)
    github.add_run(1, {"junit": GREEN}, head_sha=sha("fork"), head_branch="same-commit")
    github.add_run(2, {"junit": GREEN}, head_branch="v1")
    github.add_run(3, {"junit": GREEN}, event="merge_group", head_branch="gh-readonly-queue/main/pr-6-abc")
    github.add_run(4, {"junit": GREEN}, event="issue_comment")
    github.add_run(5, {"junit": GREEN}, status="in_progress")
    again = github.add_run(6, {"junit-attempt-1": GREEN})
    for attempt in (2, 3):
        github.run_again(again, 5 + attempt, {f"junit-attempt-{attempt}": GREEN})

    run_import(github)

    assert uploads(project, "branch", "trigger", "pull_request", "run_attempt", "shard") == [
        ("pull/5", "pull_request", 5, 1, "junit"),
        ("same-commit", "push", None, 1, "junit"),
        (None, "push", None, 1, "junit"),
        ("gh-readonly-queue/main/pr-6-abc", "merge_queue", 6, 1, "junit"),
        ("run/1004", None, None, 1, "junit"),
        *(("main", "push", None, attempt, "junit") for attempt in (1, 2, 3)),
    ]
    # The pull request's run tested a merge, so the pass of its head alone proves no flake.
    assert project.tests()["test_pay"]["verdict"] != "flaky"


def test_gitlab_s_reports_children_and_merged_results(gitlab, run_import, project):
    gitlab.add_run(0, {"test": [GREEN, report({"test_ship": "pass"})]})
    gitlab.add_run(1, {"child": GREEN}, source="parent_pipeline")
    merged = {"sha": sha("merge"), "parents": [sha(1001), sha("head")], "source": "merge_request_event"}
    gitlab.add_run(2, {"test": GREEN}, ref="refs/merge-requests/9/merge", **merged)
    gitlab.add_run(3, {"test": GREEN}, ref="refs/merge-requests/9/train", **merged)

    run_import(gitlab)

    assert uploads(project, "tests", "shard", "branch", "trigger", "pull_request", "head_commit") == [
        (3, "test", "main", "push", None, None),
        (2, "child", "main", None, None, None),
        (2, "test", "tax", "pull_request", 9, sha("head")),
        (2, "test", "tax", "merge_queue", 9, sha("head")),
    ]
    gitlab.gives_out_reports = False
    gitlab.add_run(4, {"test": [GREEN]})
    assert "under artifacts:paths" in run_import(gitlab)


def test_commit_order_comes_from_the_service_or_a_clone(host, run_import, tmp_path, monkeypatch):
    first = host.commit("first", "Add tax (#12)")
    host.add_run(0, {"test": GREEN})
    base = commit(checkout(tmp_path / "clone"))
    on_a_branch = commit(tmp_path / "clone")
    host.add_run(1, {"test": GREEN}, head_sha=on_a_branch, sha=on_a_branch, head_branch="b", ref="b")
    monkeypatch.chdir(tmp_path / "clone")
    sent, pack = [], importing.pack
    monkeypatch.setattr(importing, "pack", lambda *given: sent.append(given[1]) or pack(*given))

    run_import(host)

    assert (sent[0]["ancestors"], sent[0]["merged_pull_requests"]) == (first, "12")
    assert sent[1]["ancestors"].startswith(base)


def test_rate_limits_and_failures_are_waited_out(host, run_import, project, pauses):
    host.add_run(0, {"test": GREEN})
    now = {"Date": "Mon, 02 Mar 2026 09:00:00 GMT"}  # 1772442000
    host.fail(LISTING, 403, X_RateLimit_Remaining=0, X_RateLimit_Reset=1772442900, **now)
    host.fail(LISTING, 429, RateLimit_Remaining=0, RateLimit_Reset=1772442030, **now)
    host.fail(LISTING, 403, {"message": "You have exceeded a secondary rate limit."})
    host.fail(DOWNLOAD, 429, Retry_After=7)
    host.fail(DOWNLOAD, 502)
    host.storage.fail("GET", 200, b"PK", Content_Length=900)

    said = run_import(host)

    assert pauses == [901, 31, 60, 7, *BACK_OFF[:2]]
    assert "rate limit is used up. Trying again in 901 s." in said
    assert len(uploads(project)) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ((401, {"message": "Bad credentials"}), "Bad credentials. Check the name and the address"),
        ((403, {"message": "Not allowed"}), "_TOKEN"),
        ((404, {}), "answered 404"),
        ((500, {}), "again to carry on"),
        ((429, {}), "rate limit is used up"),
        ((200, b"<html>Sign in</html>"), "Check the address"),
        ((200, {"workflow_runs": [{"id": 1}]}), "Check the address"),
    ],
)
def test_a_refusal_names_its_cause(host, run_import, pauses, fault, words):
    host.fail(LISTING, *fault, times=math.inf)
    assert words in run_import(host, expect=1)


def test_an_artifact_that_is_gone_is_passed_over_and_one_that_is_refused_is_tried_next_time(
    host, run_import, project
):
    for hour in range(3):
        host.add_run(hour, {"test": GREEN})
    host.fail(DOWNLOAD, 410)
    host.storage.fail("GET", 403)
    assert "1 stored, 1 expired, 1 not to be had now" in run_import(host, expect=1)
    assert "Artifacts 1 stored\n" in run_import(host)


def test_the_token_follows_neither_a_link_nor_a_redirect_to_another_host(github, run_import, project):
    for hour in range(4):
        github.add_run(hour, {"test": GREEN})
    elsewhere = f'<{github.storage.url}/runs?page=2>; rel="next"'
    github.fail(LISTING, 301, Location=f"{github.prefix}{github.repository}/actions/runs")
    github.fail(LISTING, 200, {"workflow_runs": github.runs[:0:-1]}, Link=elsewhere)
    github.storage.fail("GET", 302, Location=f"{github.storage.url}/0")

    run_import(github)

    assert len(uploads(project)) == 4
    assert not github.storage.asked("/runs")
    assert not [each for each in github.storage.requests if "authorization" in each.headers]


def test_bad_input_is_refused_before_the_service_is_asked(github, flakeboard, run_import):
    assert "Set GITHUB_TOKEN" in run_import(github, expect=1, GITHUB_TOKEN="")
    assert "Copy it again" in run_import(github, expect=1, GITHUB_TOKEN="two\nlines")
    assert "OWNER/REPO" in flakeboard("import", "github", "shop").output
    with_password = github.url.replace("//", "//me:secret@")
    assert "no credentials" in (said := run_import(github, "--api-url", with_password, expect=1))
    assert "secret" not in said
    assert github.requests == []
    assert "No report was found" in run_import(github)


@sqlite_only
def test_the_empty_first_page_offers_it(client):
    assert "flakeboard import github OWNER/REPO --server http://localhost" in client.get("/").text
