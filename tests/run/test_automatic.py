"""`pytest-flakeboard`, built as a wheel and installed as users install it, with no network."""

import contextlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
from uv import find_uv_bin

from flakeboard.probe.reporting import spool
from flakeboard.probe.reporting.background import adopt_abandoned
from flakeboard.probe.reporting.logins import keep_token
from tests.support.checkouts import SOURCE, checkout, git, laptop, spooled, write
from tests.support.forking import FLAKEBOARD
from tests.support.receivers import refusal

GREEN = "def test_total():\n    assert 1\n"
PYTEST = ["python", "-m", "pytest", "-W", "error"]
TOX_SECTIONS = {"tox.ini": "testenv", "tox.toml": "env_run_base", "pyproject.toml": "tool.tox.env_run_base"}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The plugin's, and one that lends an environment the pytest that is running here."""
    folder = tmp_path_factory.mktemp("wheels")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=SOURCE / "pytest-flakeboard", check=True, capture_output=True)
    with zipfile.ZipFile(folder / "lent-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lent.pth", str(Path(pytest.__file__).parent.parent))
        wheel.writestr("lent-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lent\nVersion: 1\n")
        wheel.writestr(
            "lent-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("lent-1.dist-info/RECORD", "")
    return sorted(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory, wheels):
    folder = tmp_path_factory.mktemp("environment")
    uv = [find_uv_bin(), "--no-cache", "--offline", "--no-config"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True, capture_output=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, *wheels], check=True, capture_output=True)
    return folder


@pytest.fixture
def repo(tmp_path, receiver):
    table = f'[tool.flakeboard]\nurl = "{receiver.url}"\nproject = "till"\n'
    return checkout(
        tmp_path / "shop", {"test_cart.py": GREEN, "pyproject.toml": table, ".gitignore": ".*\n*.pyc\n"}
    )


@pytest.fixture
def run(tmp_path, repo, environment):
    """Runs a command, and then waits for the senders that it left in the background."""

    def run(*command, wait=True, typed="", **variables):
        environ = (
            laptop(tmp_path, "", PYTHONPATH="", PATH=f"{environment / 'bin'}:{os.environ['PATH']}")
            | variables
        )
        done = subprocess.run(
            command, cwd=repo, env=environ, input=typed, capture_output=True, text=True, timeout=120
        )
        if wait:
            await_senders(tmp_path)
        return done

    yield run
    await_senders(tmp_path)


def await_senders(tmp_path):
    # A sender is found by its working directory, which it has from the moment that it exists.
    senders = [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(f"{tmp_path}/")]
    for sender in senders:
        with contextlib.suppress(psutil.NoSuchProcess):
            for _ in range(6000):
                if sender.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([sender], 0.01)[1]:
                    break
            else:
                pytest.fail(f"a sender is still running: {sender}")


def test_the_wheel_holds_the_probe_alone_and_needs_nothing(wheels):
    with zipfile.ZipFile(wheels[1]) as wheel:
        names = wheel.namelist()
        assert b"Requires-Dist" not in wheel.read(next(name for name in names if name.endswith("METADATA")))
    assert {name.partition("/")[0] for name in names if "dist-info" not in name} == {"pytest_flakeboard"}


@pytest.mark.parametrize("flags", [[], ["-n2"]], ids=["alone", "xdist"])
def test_a_plain_pytest_run_is_reported_once(run, repo, receiver, tmp_path, flags):
    done = run(*PYTEST, *flags)
    [sent] = receiver.uploads
    assert (done.returncode, sent.project, sent.parameters["env"]) == (0, "till", "local")
    assert (sent.parameters["commit"], sent.parameters["dirty"]) == (git(repo, "rev-parse", "HEAD"), "false")
    assert 'assertions="1"' in sent.text
    assert [path for path in (tmp_path / "state").rglob("*") if path.is_file()] == []


def test_pytest_does_not_wait_for_the_server_and_has_no_child_because_of_it(run, repo, receiver):
    write(
        repo,
        {"test_cart.py": "import psutil\ndef test_alone():\n    assert not psutil.Process().children()\n"},
    )
    receiver.answering.clear()
    try:
        assert run(*PYTEST, wait=False).returncode == 0
        assert "test_alone" in receiver.next_upload().text
    finally:
        receiver.answering.set()


def test_a_run_that_cannot_be_sent_is_mentioned_and_goes_with_the_next(run, receiver, tmp_path):
    receiver.answers = [refusal(401, "A token is needed.")]
    assert (run(*PYTEST).returncode, len(spooled(tmp_path))) == (0, 1)
    assert "waiting to be sent. A token is needed." in run(*PYTEST, FLAKEBOARD_TOKEN="secret").stdout
    assert [sent.headers.get("Authorization") for sent in receiver.uploads] == [None, *["Bearer secret"] * 2]
    assert "flakeboard:" not in run(*PYTEST).stdout


def test_the_token_that_login_kept_is_sent(run, receiver, tmp_path):
    keep_token(tmp_path / "state/flakeboard", receiver.url, "kept")

    run(*PYTEST)

    assert [sent.headers.get("Authorization") for sent in receiver.uploads] == ["Bearer kept"]


UNREPORTED = {
    "no table": {"files": {"pyproject.toml": ""}},
    "switched off": {"variables": {"FLAKEBOARD_AUTOMATIC": "0"}},
    "only collected": {"command": [*PYTEST, "--collect-only"]},
    "nothing selected": {"command": [*PYTEST, "-k", "nothing"]},
    "--pdb": {"command": [*PYTEST, "--pdb"]},
    "under pdb": {"command": ["python", "-m", "pdb", "-c", "continue", "-m", "pytest"]},
    "breakpoint": {"files": {"test_cart.py": "def test_stop():\n    breakpoint()\n"}, "typed": "continue\n"},
    "an IDE's debugger": {
        "files": {"pydevd.py": ""},
        "command": ["python", "-c", "import pydevd, pytest; pytest.main()"],
    },
    "a job with its own report": {"command": [*PYTEST, "--junitxml=r.xml"], "variables": {"CI": "true"}},
}


@pytest.mark.parametrize("reason", UNREPORTED)
def test_some_runs_are_not_reported(run, repo, receiver, tmp_path, reason):
    case = UNREPORTED[reason]
    write(repo, case.get("files", {}))
    done = run(*case.get("command", PYTEST), typed=case.get("typed", ""), **case.get("variables", {}))
    assert "collected 1 item" in done.stdout
    assert (receiver.uploads, [path for path in tmp_path.glob("state/**/*") if path.is_file()]) == ([], [])


@pytest.mark.parametrize(("line", "said"), [("automatic = false", False), ("projekt = 'a'", True)])
def test_the_table_can_turn_it_off_and_a_wrong_one_fails_nothing(run, repo, receiver, line, said):
    write(repo, {"pyproject.toml": (repo / "pyproject.toml").read_text() + line})
    done = run(*PYTEST)
    assert (done.returncode, receiver.uploads, "was not reported" in done.stdout) == (0, [], said)


def test_a_state_folder_that_cannot_be_written_fails_nothing(run, tmp_path):
    write(tmp_path, {"state": "a file"})
    done = run(*PYTEST)
    assert done.returncode == 0
    assert "was not reported" in done.stdout


def test_what_ran_before_a_crash_is_reported(run, repo, receiver):
    write(repo, {"test_cart.py": GREEN + "def test_crash():\n    import os; os._exit(7)\n"})
    assert run(*PYTEST).returncode == 7
    assert 'name="test_total"' in receiver.uploads[0].text


def test_a_run_whose_sender_was_killed_is_adopted_and_a_live_one_is_not(tmp_path):
    label = json.dumps({"url": "https://flakes.example", "project": "shop", "parameters": {"env": "local"}})
    files = {"r.xml": "<testcase/>", "label.json": label}
    for name, more in (("abandoned", {"ended.json": "1"}), ("long", {})):
        write(tmp_path / "running" / name, files | more)
        an_hour_ago = (tmp_path / "running" / name).stat().st_mtime - 3600
        os.utime(tmp_path / "running" / name, (an_hour_ago, an_hour_ago))
    adopt_abandoned(tmp_path / "running", tmp_path)
    [entry] = spool.Spool(tmp_path, "https://flakes.example").entries()
    assert (spool.load(entry).project, os.listdir(tmp_path / "running")) == ("shop", ["long"])


def wrapped(*command):
    """`flakeboard run` from this checkout, with no PYTHONPATH for the command to inherit."""
    start = f"import sys; sys.path.insert(0, {str(SOURCE)!r}); from flakeboard.cli import main; main()"
    return [FLAKEBOARD[0], "-c", start, "run", "--", *command]


def test_under_flakeboard_run_it_is_not_reported_twice(run, receiver):
    run(*wrapped(*PYTEST))
    assert [list(sent.files) for sent in receiver.uploads] == [["pytest-1.xml"]]


def tox_configuration(file, wheels):
    lists = {
        "deps": [str(wheel) for wheel in wheels],
        "pass_env": ["XDG_STATE_HOME"],
        "allowlist_externals": ["*"],
    }
    commands = {
        "install_command": [
            find_uv_bin(),
            "pip",
            "install",
            "--offline",
            "--python",
            "{env_dir}",
            "{packages}",
        ],
        "list_dependencies_command": ["true"],
    }
    if file == "tox.ini":
        lines = [f"{key} = " + "\n ".join(values) for key, values in lists.items()]
        lines += [f"{key} = " + " ".join(words) for key, words in {**commands, "commands": PYTEST}.items()]
    else:
        lines = [
            f"{key} = {json.dumps(value)}"
            for key, value in {**lists, **commands, "commands": [PYTEST]}.items()
        ]
    return "\n".join([f"[{TOX_SECTIONS[file]}]", "skip_install = true", *lines, ""])


@pytest.mark.parametrize("file", TOX_SECTIONS)
def test_under_tox_it_is_reported_once_with_or_without_the_wrapper(run, repo, receiver, wheels, file):
    with (repo / file).open("a") as configuration:
        configuration.write(tox_configuration(file, wheels))
    tox = [sys.executable, "-m", "tox", "-e", "py"]
    for command in (tox, wrapped(*tox)):
        done = run(*command, CI="true", VIRTUALENV_NO_SEED="1")
        assert done.returncode == 0, done.stdout + done.stderr
    assert [(list(sent.files), sent.parameters["env"]) for sent in receiver.uploads] == [
        (["pytest.xml"], "ci"),
        (["pytest-1.xml"], "ci"),
    ]


def test_under_uv_it_is_reported_once_with_or_without_the_wrapper(run, receiver, wheels):
    uv = [
        find_uv_bin(),
        "run",
        "--offline",
        "--no-project",
        "--isolated",
        "--python",
        sys.executable,
    ]
    command = [*uv, *(f"--with={wheel}" for wheel in wheels), *PYTEST]
    for each in (command, wrapped(*command)):
        done = run(*each)
        assert done.returncode == 0, done.stdout + done.stderr
    assert [list(sent.files) for sent in receiver.uploads] == [["pytest.xml"], ["pytest-1.xml"]]


def test_the_files_of_a_failure_are_spooled_with_it(run, repo, receiver, tmp_path):
    test = "def test_{0}():\n    print('[[ATTACHMENT|{0}.txt]]')\n    assert {1}\n"
    tests = test.format("red", 0) + test.format("green", 1)
    write(repo, {"test_cart.py": tests, "red.txt": "what went wrong", "green.txt": "nothing"})
    receiver.answers = [refusal(503)]

    run(*PYTEST)

    (entry,) = spooled(tmp_path)
    kept = {each.path: each.file.read_text() for each in spool.attachments_of(entry)}
    assert kept == {"red.txt": "what went wrong"}
