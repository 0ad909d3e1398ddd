"""`--comment`, against the stand-ins and a real server."""

import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from markdown_it import MarkdownIt

from flakeboard.cli.ci.comment import keep_comment
from flakeboard.cli.terminal import Terminal
from flakeboard.client.api import Client
from flakeboard.probe.reporting.config import ServerConfig
from tests.support.checkouts import call, laptop
from tests.support.code_hosts import Fault, moment
from tests.support.reports import report, sha

WRITES = "^(POST|PUT|PATCH) "
PULL_REQUEST = {"branch": "tax", "pull_request": 9, "commit": sha(1), "run": 1}


@pytest.fixture
def upload(flakeboard):
    def upload(host, content, push=1, **variables):
        Path("junit.xml").write_bytes(content)
        job = host.job(push, sha(push), 9) | variables
        done = flakeboard("upload", "--comment", "--variant", "linux", "junit.xml", **job)
        assert done.exit_code == 0, done.output
        return done.output

    return upload


@pytest.fixture
def finish_job(host, server, project, monkeypatch):
    """What a job does after its upload, in a form that threads can share."""
    for name, value in host.job(1, sha(1), 9).items():
        monkeypatch.setenv(name, value)
    return lambda: keep_comment(
        Client(ServerConfig(server.url, project.name)), {"pull_request": "9"}, Terminal()
    )


def test_one_comment_follows_the_pull_request_from_green_to_red_to_green(host, upload, project, server):
    green, red = report({"test_tax": "pass"}), report({"test_tax": "fail"}, message="expected 12, got 13")
    project.run(green, started_at="")
    for n in range(4):  # more than a page
        host.add_comment(f"<!-- flakeboard project {project.name} -->\nA copy.", {"id": n, "type": "User"})

    assert "none is needed" in upload(host, green)
    assert "created" in upload(host, red, push=2, GITHUB_STEP_SUMMARY="summary.md")
    body = host.comments[-1]["body"]
    for words in (
        "This change is the likely cause of 1 failure.",
        "`expected 12, got 13`",
        "never failed on main in 1 run",
    ):
        assert words in body
        assert words in Path("summary.md").read_text()
    assert f"({server.url}{project.pages}/pull-requests/9)" in body
    assert "up to date" in upload(host, red, push=2)
    assert "updated" in upload(host, green, push=3)

    assert [each["body"].endswith("A copy.") for each in host.comments] == [True] * 4 + [False]
    assert "No test failed." in host.comments[-1]["body"]
    assert "expected 12" not in host.comments[-1]["body"]
    assert len(host.asked(WRITES)) == 2


def test_jobs_that_finish_at_once_leave_one_comment_that_covers_them_all(host, project, finish_job):
    together = Barrier(4, timeout=60)
    host.faults.append(Fault("^GET .*/(comments|notes)$", lambda: together.wait() and None, times=4))

    def job(shard):
        project.send(report({f"test_{shard}": "fail"}), shard=shard, **PULL_REQUEST)
        finish_job()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(4)))

    (comment,) = host.comments
    assert [f"test_{shard}`" in comment["body"] for shard in range(4)] == [True] * 4


def test_a_write_that_is_overtaken_is_made_again(host, project, finish_job):
    project.send(report({"test_a": "fail"}), **PULL_REQUEST)
    finish_job()
    project.send(report({"test_b": "fail"}), **PULL_REQUEST)

    def overtake():
        project.send(report({"test_c": "fail"}), **PULL_REQUEST)
        finish_job()

    host.faults.append(Fault(WRITES, overtake))
    finish_job()

    assert "test_c" in host.comments[0]["body"]


def test_names_and_messages_stay_text_within_the_size_of_a_comment(host, upload, project):
    odd = "`@all #1 !2 ~bug %v1 [a](http://a.example) <b>\n/merge\n```\n/close"
    project.send(report({"test_a": "fail"}), shard=odd.replace("\n", " "), **PULL_REQUEST)
    upload(host, report({f"{odd} {n} {'é' * 200}": "fail" for n in range(9)}, message=odd * 9), push=2)

    body = host.comments[0]["body"]
    inline = [each for block in MarkdownIt().parse(body) for each in block.children or ()]
    prose = "".join(each.content for each in inline if each.type == "text")
    assert "all #" in prose
    assert [each for each in ("@all", "#1", "%v1", "http://a") if each in prose] == []
    assert {each.type for each in inline} == {"text", "code_inline", "hardbreak", "link_open", "link_close"}
    assert all(project.pages in each.attrs["href"] for each in inline if each.type == "link_open")
    assert not [line for line in body.splitlines() if line.lstrip().startswith("/")]

    upload(host, report({f"{n} {'😀' * 300}": "fail" for n in range(60)}, message="😀" * 300), push=3)
    assert "60" in host.comments[0]["body"]
    assert len(host.comments[0]["body"].encode()) < 65_536


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda host: setattr(host, "may_write", False), "403"),
        (lambda host: host.fail("", 503, times=math.inf), "503"),
        (lambda host: host.fail("", 429, Retry_After=3000), "rate limit"),
        (lambda host: host.fail("", 200, [7]), "Check the address"),
        (lambda host: host.fail("^POST", 307, Location=f"{host.storage.url}/0"), "redirect"),
    ],
)
def test_trouble_with_the_service_is_a_warning(host, upload, pauses, trouble, words):
    trouble(host)
    said = upload(host, report({"test_tax": "fail"}))
    assert words in said.partition("The comment was not written.")[2]
    assert (host.comments, host.storage.requests) == ([], [])
    assert sum(pauses) <= 10


def test_with_no_token_or_no_pull_request_the_service_is_not_asked(host, upload, flakeboard):
    red = report({"test_tax": "fail"})
    assert "This job has no GIT" in upload(host, red, GITHUB_TOKEN="", GITLAB_TOKEN="")
    assert "omment" not in flakeboard("upload", "--comment", "junit.xml", **host.job(2, sha(2))).output
    assert (
        "omment"
        not in flakeboard("upload", "--comment", "--dry-run", "junit.xml", **host.job(3, sha(3), 9)).output
    )
    assert host.requests == []


def test_a_following_workflow_comments_for_a_fork(github, upload):
    run = github.add_run(
        1, {}, event="pull_request", head_branch="tax", head_repository={"full_name": "out/shop"}
    )
    github.pull_requests.append(
        {"number": 9, "head": {"label": "out:tax"}, "created_at": moment(0), "closed_at": None}
    )
    Path("event.json").write_text(json.dumps({"workflow_run": run}))
    following = {"GITHUB_EVENT_NAME": "workflow_run", "GITHUB_REF": "refs/heads/main", "GITHUB_HEAD_REF": ""}

    upload(github, report({"test_tax": "fail"}), GITHUB_EVENT_PATH="event.json", **following)

    assert f"As of {run['head_sha'][:7]}" in github.comments[0]["body"]


def test_run_comments_and_keeps_the_command_s_code(github, server, project, tmp_path):
    environ = laptop(tmp_path, server.url, FLAKEBOARD_PROJECT=project.name, **github.job(1, sha(1), 9))
    tests = f"open('junit.xml', 'wb').write({report({'test_tax': 'fail'})!r}); exit(3)"

    done = call(
        tmp_path, environ, "run", "--comment", "--report", "junit.xml", "--", sys.executable, "-c", tests
    )

    assert done.returncode == 3, done.stderr
    assert "test_tax" in github.comments[0]["body"]


def test_with_a_person_s_token_only_that_person_s_comment_is_kept(github, upload, project):
    github.add_comment(f"<!-- flakeboard project {project.name} -->", github.user)
    github.user = {"login": "platform", "type": "User"}
    github.fail("/user$", 200, github.user, times=math.inf)
    for push in (1, 2):
        upload(github, report({"test_tax": "fail"}), push)
    assert [sha(2)[:7] in each["body"] for each in github.comments] == [False, True]
