import re
import sys
from datetime import datetime, timedelta

import pytest

from tests.support.checkouts import call, checkout, git, laptop, spooled, write
from tests.support.receivers import nobody_listening, refusal

PYTEST = ["--", sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
GREEN = "def test_total():\n    assert 1\n"
REPORT = '<testsuite name="cart"><testcase classname="cart" name="{}"/></testsuite>'
EVERY_OTHER = """
import os, pathlib

def test_every_other():
    mark = pathlib.Path(os.environ["MARK"])
    mark.mkdir() if not mark.exists() else mark.rmdir()
    assert mark.exists()

def test_never():
    assert 0
"""


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / "shop", {"test_cart.py": GREEN, ".gitignore": "__pycache__\n"})


@pytest.fixture
def run(tmp_path, repo, receiver):
    return lambda *arguments, **variables: call(
        repo, laptop(tmp_path, receiver.url, **variables), "run", *arguments
    )


def writing(name, test):
    return f"echo '{REPORT.format(test)}' > {name}"


def test_pytest_needs_no_flag_and_the_checkout_is_left_as_it_was(run, repo, receiver):
    done = run(*PYTEST, TZ="XXX-2")
    [sent] = receiver.uploads
    assert (done.returncode, git(repo, "status", "--porcelain")) == (0, "")
    assert 'name="test_total"' in sent.text
    assert 'assertions="1"' in sent.text
    assert (sent.parameters["env"], sent.parameters["dirty"]) == ("local", "false")
    assert sent.parameters["variant"].endswith(f" python3.{sys.version_info.minor}")
    assert datetime.fromisoformat(sent.parameters["started_at"]).utcoffset() == timedelta(hours=2)


def test_output_and_exit_code_are_the_commands_own(run, receiver):
    done = run("--", "sh", "-c", "echo out; echo err >&2; exit 7")
    assert (done.returncode, done.stdout, receiver.uploads) == (7, "out\n", [])
    assert done.stderr.startswith("err\n")
    assert "pass --report" in done.stderr


def test_a_command_that_cannot_start_ends_as_in_a_shell(run):
    missing, unrunnable = run("--", "no-such-runner"), run("--", "./test_cart.py")
    assert (missing.returncode, unrunnable.returncode) == (127, 126)
    assert "no-such-runner: command not found" in missing.stderr


def test_the_users_own_report_is_written_and_not_counted_twice(run, repo, receiver):
    script = f"{sys.executable} -m pytest --junitxml=own.xml; {writing('other.xml', 'in_another_language')}"
    run("--report", "*.xml", "--", "sh", "-c", script)
    assert "test_total" in (repo / "own.xml").read_text()
    assert [list(sent.files) for sent in receiver.uploads] == [["pytest-1.xml"], ["other.xml"]]
    assert len({sent.parameters["run"] for sent in receiver.uploads}) == 1


def test_stale_reports_are_ignored(run, repo, receiver):
    write(repo, {"out/stale.xml": REPORT.format("stale"), "out/again.xml": REPORT.format("old")})
    run("--report", "out", "--", "sh", "-c", writing("out/again.xml", "fresh"))
    done = run("--report", "out", "--", "true")
    assert [list(sent.files) for sent in receiver.uploads] == [["out/again.xml"]]
    assert "Ignored as stale: 2" in done.stderr


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--strict"], 1)])
def test_a_bad_report_or_a_refusal_changes_the_exit_code_only_if_asked(run, receiver, flags, code):
    cut_short = run(*flags, "--report", "r.xml", "--", "sh", "-c", "echo '<testsuite' > r.xml")
    receiver.answers = [refusal(403, "The token is another project's.")]
    refused = run(*flags, "--report", "r.xml", "--", "sh", "-c", writing("r.xml", "a"))
    assert (cut_short.returncode, refused.returncode) == (code, code)
    assert "r.xml" in cut_short.stderr
    assert "another project's" in refused.stderr


def test_with_no_server_repeats_are_summed_up_and_spooled(tmp_path, repo):
    leak = "def test_leak():\n    os.environ['LEFT'] = '1'\n"
    write(repo, {"test_cart.py": EVERY_OTHER + leak})
    with nobody_listening() as url:
        done = call(repo, laptop(tmp_path, url, MARK=str(tmp_path / "mark")), "run", "--repeat", 3, *PYTEST)
    assert (done.returncode, len(spooled(tmp_path))) == (1, 3)
    for line in (
        "Run +3 of 3, 2 failed so far",
        "Summary +3 runs: 0 passed, 3 failed",
        "Flaky +test_cart.py::test_every_other failed 1 of 3 attempts",
        "Failing +test_cart.py::test_never failed 3 of 3 attempts",
        r"Hazard +test_cart.py::test_leak: Leaves \$LEFT changed",
    ):
        assert re.search(line, done.stderr), done.stderr


def test_a_pass_on_a_retry_is_pointed_out(run, repo, tmp_path):
    write(repo, {"test_cart.py": EVERY_OTHER})
    (tmp_path / "mark").mkdir()
    done = run(*PYTEST, "--reruns=1", "-k", "other", MARK=str(tmp_path / "mark"))
    assert done.returncode == 0
    assert "test_every_other failed 1 of 2 attempts, and passed on a retry in 1 run" in done.stderr


def test_each_repeat_is_a_run_of_its_own_even_in_one_job(run, receiver):
    run(
        "--repeat",
        2,
        "--report",
        "r.xml",
        "--",
        "sh",
        "-c",
        writing("r.xml", "a"),
        GITLAB_CI="1",
        CI_PIPELINE_ID="7",
    )
    assert [sent.parameters["run"] for sent in receiver.uploads] == ["7/1", "7/2"]


@pytest.mark.parametrize(("file", "trees"), [("left-behind.log", 1), ("test_cart.py", 2)])
def test_repeats_are_of_the_same_code_unless_it_was_edited_between_them(run, receiver, file, trees):
    run("--repeat", 2, "--report", "r.xml", "--", "sh", "-c", f"echo >> {file}; {writing('r.xml', 'a')}")
    assert len({sent.parameters["run"] for sent in receiver.uploads}) == 2
    assert len({sent.parameters["tree"] for sent in receiver.uploads}) == trees


def test_a_shuffle_is_recorded_and_its_seed_repeats_it(run, repo, receiver):
    write(repo, {"test_cart.py": "".join(f"def test_{n:02}(): pass\n" for n in range(20))})
    done = run("--shuffle", *PYTEST)
    seed = receiver.uploads[0].parameters["seed"]
    run("--seed", seed, *PYTEST)
    first, second = (re.findall(r' name="(test_\d+)"', sent.text) for sent in receiver.uploads)
    assert first == second != sorted(first)
    assert f"--seed {seed}" in done.stderr


def test_no_seed_is_claimed_for_a_runner_that_was_not_shuffled(run, receiver):
    done = run("--shuffle", "--report", "r.xml", "--", "sh", "-c", writing("r.xml", "a"))
    assert "seed" not in receiver.uploads[0].parameters
    assert "Nothing was shuffled" in done.stderr


def test_without_the_probe_only_outcomes_are_sent(run, receiver):
    run("--no-probe", *PYTEST)
    assert 'name="test_total"' in receiver.uploads[0].text
    assert "assertions=" not in receiver.uploads[0].text


def test_a_crash_keeps_its_code_and_fails_the_test_that_was_running(run, repo, receiver):
    write(repo, {"test_cart.py": GREEN + "def test_crash():\n    import os; os._exit(7)\n"})
    assert run(*PYTEST).returncode == 7
    assert re.search('name="test_total".*name="test_crash"[^>]*><error', receiver.uploads[0].text, re.DOTALL)


def test_a_wrong_option_is_refused_before_the_tests_start(run):
    done = run("--url", "job-7", "--", "echo", "started")
    assert (done.returncode, done.stdout) == (1, "")
    assert "http://" in done.stderr
