"""One session runs every sample below, and each is checked against the record that it should have."""

import pytest

from flakeboard.probe.observer.places import temporary_folders
from tests.support.probing import Workspace

PRELUDE = """
import contextlib, multiprocessing, os, shutil, sqlite3, subprocess, sys, tempfile, threading, uuid
from pathlib import Path
import pytest
HOME = Path.home()
def python(code, *options, **keywords):
    subprocess.run([sys.executable, *options, "-c", code], check=True, **keywords)
"""
SAMPLES = {
    "nothing": ("pass", {}),
    "write": ("(HOME / 'state').write_text('x')", {"written": ["~/state"]}),
    "read": ("(HOME / 'data').read_text()", {"read": ["~/data"]}),
    "bytes_path": ("open(bytes(HOME / 'data')).close()", {"read": ["~/data"]}),
    "committed_read": ("open('fixtures/sample.txt').close()", {"fixtures": ["fixtures/sample.txt"]}),
    "committed_listing": ("os.listdir('fixtures')", {"fixtures": ["fixtures/"]}),
    "committed_write": ("open('fixtures/2024.txt', 'w').close()", {"written": ["fixtures/2024.txt"]}),
    "uncommitted_read": ("open('var/live.txt').close()", {"read": ["var/live.txt"]}),
    "exists": ("os.path.exists(HOME / 'data')", {"found": ["~/data"]}),
    "pathlib_exists": ("(HOME / 'data').is_file()", {"found": ["~/data"]}),
    "absent": ("(HOME / 'lock').exists()", {"missing": ["~/lock"]}),
    "failed_read": ("with pytest.raises(OSError): open(HOME / 'lock')", {"missing": ["~/lock"]}),
    "failed_write": ("with pytest.raises(OSError): open(HOME / 'no/x', 'w')", {"missing": ["~/no/x"]}),
    "failed_exclusive": ("with pytest.raises(OSError): open(HOME / 'data', 'x')", {"found": ["~/data"]}),
    "failed_delete": ("(HOME / 'lock').unlink(missing_ok=True)", {"missing": ["~/lock"]}),
    "existing_folder": ("os.makedirs(HOME / 'folder', exist_ok=True)", {"found": ["~/folder/"]}),
    "append_nothing": ("open(HOME / 'data', 'a').close()", {"read": ["~/data"]}),
    "append": ("with open(HOME / 'log', 'a') as f: f.write('x')", {"written": ["~/log"]}),
    "delete": ("os.remove(HOME / 'doomed')", {"written": ["~/doomed"]}),
    "own_file": ("p = HOME / 'own'; p.write_text('x'); p.read_text()", {"written": ["~/own"]}),
    "new_folder": ("(HOME / 'a').mkdir(); open(HOME / 'a/b', 'w').close()", {"written": ["~/a/b"]}),
    "replace": (
        "open(HOME / 'c.new', 'w').close(); os.replace(HOME / 'c.new', HOME / 'c')",
        {"written": ["~/c"]},
    ),
    "random_name": ("os.close(tempfile.mkstemp(dir=HOME / 'folder')[0])", {"written": ["~/folder/*"]}),
    "scratch_file": ("open('out.txt', 'w').close(); os.remove('out.txt')", {}),
    "scratch_folder": ("os.mkdir('out'); open('out/a', 'w').close(); shutil.rmtree('out')", {}),
    "scratch_with_a_random_name": (
        "with tempfile.TemporaryDirectory(dir=HOME) as d: open(d + '/x', 'w').close()",
        {},
    ),
    "scratch_left_behind": ("open('left.txt', 'w').close()", {"written": ["left.txt"]}),
    "lock_in_a_live_folder": (
        "open('var/lock', 'w').close(); os.remove('var/lock')",
        {"written": ["var/lock"]},
    ),
    "uuid_name": ("open(HOME / f'job-{uuid.uuid4()}.log', 'w').close()", {"written": ["~/job-*.log"]}),
    "temporary": ("(tmp_path / 'a/fixtures').mkdir(parents=True); shutil.rmtree(tmp_path / 'a')", {}),
    "out_of_the_temporary_folder": (
        "os.path.exists(tempfile.gettempdir() + '/../home/data')",
        {"found": ["~/data"]},
    ),
    "system_temporary": ("with tempfile.TemporaryDirectory() as d: open(d + '/x', 'w').close()", {}),
    "imports": ("import colorsys, package.module", {}),
    "path_search": ("shutil.which('no-such-program')", {}),
    "query": (
        "sqlite3.connect(HOME / 'app.db').execute('select 1').connection.close()",
        {"read": ["~/app.db"]},
    ),
    "update": (
        "sqlite3.connect(HOME / 'app.db').execute('create table t(x)').connection.close()",
        {"written": ["~/app.db"]},
    ),
    "memory_database": ("sqlite3.connect(':memory:').close()", {}),
    "thread": (
        "t = threading.Thread(target=(HOME / 'threaded').write_text, args=['x']); t.start(); t.join()",
        {"written": ["~/threaded"]},
    ),
    "child": ('python(f\'open({str(HOME)!r} + "/child", "w")\')', {"written": ["~/child"]}),
    "child_looks": (
        "python('import pathlib; pathlib.Path(\"var/live.txt\").exists()')",
        {"found": ["var/live.txt"]},
    ),
    "forked": (
        "p = multiprocessing.Process(target=os.mkdir, args=[HOME / 'forked']); p.start(); p.join()",
        {"written": ["~/forked/"]},
    ),
    "isolated_child": ("python('pass', '-I')", {"unseen": ["child:python"]}),
    "child_with_own_environment": (
        "python('pass', env={k: v for k, v in os.environ.items() if k != 'PYTHONPATH'})",
        {"unseen": ["child:python"]},
    ),
    "other_program": ("subprocess.run(['git', '--version'])", {"unseen": ["child:git"]}),
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("files"))
    for name in ("fixtures/sample.txt", "fixtures/2024.txt", "package/__init__.py", "package/module.py"):
        workspace.write(name)
    workspace.commit()
    for name in ("~/data", "~/log", "~/doomed", "~/app.db", "~/folder/file", "var/live.txt"):
        workspace.write(name)
    tests = "".join(f"def test_{name}(tmp_path):\n    {body}\n" for name, (body, _) in SAMPLES.items())
    session = workspace.pytest(source=PRELUDE + tests)
    assert session.code == 0, session.output
    return session


@pytest.mark.parametrize("name", SAMPLES)
def test_the_record_says_what_the_test_did(session, name):
    assert session.records[f"test_{name}"] == SAMPLES[name][1]


def test_a_long_lived_child_is_charged_to_each_test_that_sets_it_to_work(workspace):
    session = workspace.pytest(
        source="""
        import subprocess, sys, pytest
        SERVER = "import sys\\nprint()\\nfor line in sys.stdin: open('state', 'w').close(); print()"

        @pytest.fixture(scope="session")
        def save():
            with subprocess.Popen([sys.executable, "-uc", SERVER], stdin=-1, stdout=-1, bufsize=0) as server:
                server.stdout.readline()
                yield lambda: (server.stdin.write(b"\\n"), server.stdout.readline())

        def test_first(save): save()
        def test_second(save): save()
        def test_idle(save): pass
        def test_third(save): save()
        """
    )
    writes = {"written": ["state"]}
    assert session.records == {
        "test_first": writes,
        "test_second": writes,
        "test_idle": {},
        "test_third": writes,
    }


def test_a_wider_fixture_is_charged_to_its_users_and_no_other(workspace):
    session = workspace.pytest(
        source="""
        import os, pytest

        @pytest.fixture(scope="module")
        def store():
            open("store", "w").close()
            yield
            os.remove("store")

        def test_first(store): pass
        def test_second(request): request.getfixturevalue("store")

        class TestNamesake:
            @pytest.fixture
            def store(self): pass
            def test_last(self, store): pass
        """
    )
    writes = {"written": ["store"]}
    assert session.records == {"test_first": writes, "test_second": writes, "test_last": {}}


def test_a_flood_of_files_is_cut_short_and_says_so(workspace):
    session = workspace.pytest(source="def test_it():\n    for n in range(300): open(f'f{n}', 'w').close()")
    record = session.records["test_it"]
    assert (len(record["written"]), record["unseen"]) == (50, ["overflow"])


def test_without_git_the_checkout_is_taken_for_fixtures_and_the_run_says_so(workspace):
    workspace.write("sample.txt")
    session = workspace.pytest(source="def test_it(): open('sample.txt').close()")
    assert session.records["test_it"] == {"fixtures": ["sample.txt"]}
    assert session.run["unseen"] == ["git"]


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ("", ["/tmp", "/var/tmp"]),
        ("/var/folders/x/T", ["/var/folders/x/T", "/tmp", "/var/tmp"]),
        ("/tmp/job", ["/tmp/job"]),
    ],
)
def test_the_usual_temporary_folders_count_unless_a_part_of_one_is_named(monkeypatch, named, expected):
    for name, value in {"TMPDIR": named, "TEMP": "", "TMP": ""}.items():
        monkeypatch.setenv(name, value)
    assert temporary_folders() == expected
