import json
import os
import platform
import sys
from pathlib import Path

import pytest

from flakeboard.cli.terminal import harmless
from tests.support.checkouts import call, checkout, commit, git, laptop, snapshot, spooled, write
from tests.support.receivers import nobody_listening, refusal

REPORT = '<testsuite name="pytest"><testcase classname="cart" name="test_total" time="0.5"/></testsuite>'
AWAY = refusal(503, "Restarting.", Retry_After=3600)


@pytest.fixture
def repo(tmp_path):
    folder = checkout(tmp_path / "shop")
    write(folder, {"junit.xml": REPORT})
    return folder


@pytest.fixture
def upload(tmp_path, repo, receiver):
    return lambda *arguments, **variables: call(
        repo, laptop(tmp_path, receiver.url, **variables), "upload", *arguments
    )


def test_it_detects_the_checkout_and_says_what_it_sent(upload, repo, receiver):
    finding = {"test": 3, "classname": "cart", "name": "test_\x1b[2Jtotal", "kind": "flaky"}
    receiver.findings = [finding | {"summary": "Passed and failed.", "page": "/projects/shop/tests/3"}]
    done = upload("junit.xml")
    [sent] = receiver.uploads
    assert (done.returncode, done.stderr, sent.project) == (0, "", "shop")
    assert sent.files == {"junit.xml": REPORT.encode()}
    assert sent.parameters == {
        "env": "local",
        "commit": git(repo, "rev-parse", "HEAD"),
        "tree": git(repo, "rev-parse", "HEAD^{tree}"),
        "branch": "main",
        "dirty": "false",
        "host": platform.node(),
        "variant": f"{sys.platform.replace('darwin', 'macos')} python3.{sys.version_info.minor}",
    }
    for phrase in (
        "on main, clean",
        "1 test, 1 passed",
        r"flaky: cart::test_\x1b[2Jtotal",
        "/projects/shop/runs/1",
    ):
        assert phrase in done.stdout


def test_files_folders_and_globs_make_one_run_with_each_file_once(upload, repo, receiver):
    write(
        repo,
        dict.fromkeys(["out/a.xml", "out/deep/b.xml", "out/a.txt", "out/.cache/c.xml", "d[1].xml"], REPORT),
    )
    upload("out", "out/**/a.xml", repo / "junit.xml", "d[1].xml")
    assert [list(sent.files) for sent in receiver.uploads] == [
        ["d[1].xml", "junit.xml", "out/a.xml", "out/deep/b.xml"]
    ]


def test_a_glob_that_matches_nothing_is_an_error_and_nothing_is_sent(upload, receiver):
    done = upload("junit.xml", "out/*.xml")
    assert (done.returncode, receiver.uploads) == (1, [])
    assert "Nothing matches out/*.xml" in done.stderr


def test_an_import_claims_nothing_of_today_and_goes_on_after_a_bad_file(upload, repo, receiver):
    write(repo, {"old/1.xml": "<testsuite", "old/2.xml": REPORT})
    receiver.answers = [refusal(422, "old/1.xml is cut short.")]
    done = upload("--each", "old/*.xml", GITHUB_ACTIONS="true", GITHUB_RUN_ID="7")
    assert [sent.parameters for sent in receiver.uploads] == [{"env": "ci"}] * 2
    assert done.returncode == 1
    assert "[2/2] old/2.xml" in done.stdout
    assert "old/1.xml is cut short." in done.stderr
    assert "pass --commit" in done.stderr


def test_another_commit_gets_its_own_ancestors_and_nothing_of_this_checkout(upload, repo, receiver):
    first, second = git(repo, "rev-parse", "HEAD"), commit(repo)
    commit(repo)
    upload("--commit", second[:8], "junit.xml")
    assert receiver.uploads[0].parameters == {"env": "local", "commit": second, "ancestors": first}


def test_a_report_that_an_earlier_build_left_is_named(upload, repo):
    write(repo, {"fresh.xml": REPORT})
    os.utime(repo / "junit.xml", (0, 0))
    assert "junit.xml is older than the commit" in upload("*.xml", JENKINS_HOME="/jenkins").stderr


def test_reports_from_another_checkout_get_a_warning(upload, tmp_path, repo):
    other = checkout(tmp_path / "other")
    for folder in (other, tmp_path / "downloads", repo / "out"):
        write(folder, {"junit.xml": REPORT})
    assert f"lie in the checkout {other}," in upload(other / "junit.xml").stderr
    assert upload("--commit", "abc1234", other / "junit.xml").stderr == ""
    assert upload("../downloads/junit.xml").stderr == ""
    assert upload("out/junit.xml").stderr == ""


def test_a_report_of_nodes_own_runner_is_not_given_the_projects_python(upload, repo, receiver):
    report = Path(__file__).parents[1] / "fixtures/reports/runners/node-test-plain.xml"
    write(repo, {"pyproject.toml": "", "junit.xml": report.read_text()})
    upload("junit.xml")
    assert "python" not in receiver.uploads[0].parameters["variant"]


def test_what_keeps_an_earlier_upload_waiting_is_said_once_and_not_blamed_on_this_one(upload, receiver):
    receiver.answers = [refusal(403, "Wrong token.")] * 4
    upload("junit.xml", "--project", "blog")
    assert upload("junit.xml", "--project", "blog").stderr.count("Wrong token.") == 1
    done = upload("junit.xml")
    assert done.returncode == 0
    assert "An earlier upload stays in the spool. Wrong token." in done.stderr


def test_with_the_server_away_the_job_stays_green_and_the_upload_goes_next_time(upload, tmp_path, receiver):
    receiver.answers = [AWAY]
    done = upload("junit.xml", "--branch", "earlier", FLAKEBOARD_TOKEN="secret")
    assert done.returncode == 0
    assert "1 test, 1 passed" in done.stdout
    assert b"secret" not in spooled(tmp_path)[0].read_bytes()

    assert "sent 1 earlier upload" in upload("junit.xml").stdout
    assert [sent.parameters["branch"] for sent in receiver.uploads] == ["earlier", "earlier", "main"]
    assert spooled(tmp_path) == []


def test_a_report_from_a_pipe_is_spooled_too(upload, tmp_path, repo, receiver):
    receiver.answers = [AWAY]
    done = call(repo, laptop(tmp_path, receiver.url), "upload", "/dev/stdin", typed=REPORT)
    assert (done.returncode, len(spooled(tmp_path))) == (0, 1), done.stdout + done.stderr
    upload("--spooled")
    assert receiver.uploads[-1].text == REPORT


def test_strict_fails_until_the_spool_is_sent(upload, receiver):
    receiver.answers = [AWAY, AWAY]
    codes = [
        upload(*arguments).returncode
        for arguments in (["--strict", "junit.xml"], ["--spooled"], ["--spooled"])
    ]
    assert (codes, len(receiver.uploads)) == ([1, 1, 0], 3)


def test_a_bad_report_is_refused_even_with_the_server_away(upload, tmp_path, repo, receiver):
    receiver.answers = [AWAY]
    write(repo, {"junit.xml": REPORT[:-5]})
    done = upload("junit.xml")
    assert (done.returncode, spooled(tmp_path)) == (1, [])
    assert "junit.xml" in done.stderr


def test_a_spool_that_cannot_be_written_is_reported(upload, tmp_path, receiver):
    receiver.answers = [AWAY]
    write(tmp_path, {"state": "a file"})
    done = upload("junit.xml")
    assert done.returncode == 0
    assert "Nor can it be kept" in done.stderr


@pytest.mark.parametrize(
    ("variables", "flags", "code", "said"),
    [
        ({"CI": "true", "FLAKEBOARD_TOKEN": ""}, [], 0, "this job has no FLAKEBOARD_TOKEN"),
        ({"CI": "true"}, ["--strict"], 1, "this job has no FLAKEBOARD_TOKEN"),
        ({"CI": "true", "FLAKEBOARD_TOKEN": "revoked"}, [], 1, "A token is needed."),
        ({}, [], 1, "A token is needed."),
    ],
)
def test_only_a_job_that_was_given_no_token_is_excused_for_it(upload, receiver, variables, flags, code, said):
    receiver.answers = [refusal(401, "A token is needed.")]
    done = upload("junit.xml", *flags, **variables)
    assert done.returncode == code
    assert said in done.stderr


def test_a_dry_run_reads_the_reports_and_writes_nothing(tmp_path, repo):
    write(repo, {"code.py": "changed"})
    before = snapshot(tmp_path)
    with nobody_listening() as url:
        done = call(repo, laptop(tmp_path, url), "upload", "--dry-run", "--json", "junit.xml")
    [result] = json.loads(done.stdout)["uploads"]
    assert (done.returncode, result["status"], result["receipt"]["tests"]) == (0, "dry_run", 1)
    assert snapshot(tmp_path) == before


def test_a_dry_run_leaves_the_spool_unsent(upload, tmp_path, receiver):
    receiver.answers = [AWAY]
    upload("junit.xml")
    upload("--dry-run", "junit.xml")
    assert [sent.parameters.get("dry_run") for sent in receiver.uploads] == [None, "true"]
    assert len(spooled(tmp_path)) == 1


def test_it_imports_none_of_the_servers_libraries(upload, receiver):
    receiver.answers = [AWAY]
    lines = upload("junit.xml", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "flakeboard.junit.reader" in imported
    assert not imported & {"fastapi", "jinja2", "numpy", "pydantic", "sqlalchemy", "uvicorn"}


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("tests/a.py::test_größe[1]", "tests/a.py::test_größe[1]"),
        ("a\r\nb\x1b]0;title\x07\x9b\u202e", r"a\r\nb\x1b]0;title\x07\x9b\u202e"),
        ("::error::x ##vso[task.complete] ##[group]", r"\x3a:error::x \x23#vso[task.complete] \x23#[group]"),
    ],
)
def test_text_commands_neither_the_terminal_nor_the_ci_system(text, printed):
    assert harmless(text) == printed
