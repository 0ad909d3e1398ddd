"""The probe must not change an outcome, or leave a trace."""

import os
import sys
from pathlib import Path

import pytest

import flakeboard
from tests.support.probing import PYTHON


def test_wrapped_functions_behave_as_the_originals(workspace):
    session = workspace.pytest(
        "-Werror",
        source="""
        import copy, inspect, os, pickle, shutil, subprocess, sys
        from unittest import mock
        import pytest

        def test_copy_keeps_times(tmp_path):
            (tmp_path / "a").write_text("")
            os.utime(tmp_path / "a", (1, 1))
            (tmp_path / "link").symlink_to("a")
            shutil.copy2(tmp_path / "a", tmp_path / "b")
            shutil.copy2(tmp_path / "link", tmp_path / "c", follow_symlinks=False)
            assert os.stat(path=tmp_path / "b").st_mtime == 1

        def test_stat_is_no_method():
            class Holder:
                stat = os.stat
            assert Holder().stat(".")

        def test_stat_can_be_pickled_and_mocked():
            assert pickle.loads(pickle.dumps(os.stat))(".")
            assert copy.deepcopy(os.stat)(".")
            with mock.patch("os.stat", autospec=True):
                os.stat("x")

        def test_stat_passes_for_the_built_in():
            built_in = sys.modules[os.name].stat
            assert inspect.isbuiltin(os.stat) and os.stat == built_in and os.stat in os.supports_fd
            assert (os.stat.__name__, os.stat.__self__) == ("stat", built_in.__self__)
            assert inspect.signature(os.stat) == inspect.signature(built_in)

        def test_a_path_is_asked_for_its_name_once():
            names = iter(["pytest.ini"])
            class Once:
                def __fspath__(self): return next(names)
            assert os.stat(Once())

        @pytest.mark.skipif(sys.version_info < (3, 11), reason="the interpreter puts the frame back")
        def test_a_traceback_has_no_frame_of_ours():
            with pytest.raises(FileNotFoundError) as caught: os.stat("gone")
            assert len(caught.traceback) == 1

        def test_the_module_has_no_odd_names_but_pytests():
            assert all(name.isidentifier() or name.startswith("@py") for name in globals())

        def test_code_with_an_assertion_runs_with_other_globals():
            def check(): assert True
            type(check)(check.__code__, {"__builtins__": __builtins__})()

        def test_a_tox_that_a_test_starts_is_told_nothing():
            assert "TOX_OVERRIDE" not in os.environ

        def test_errors_are_the_usual_ones():
            with pytest.raises(ValueError): os.stat("a\\0b")
            with pytest.raises(TypeError): os.stat(None)
            with pytest.raises(TypeError): os.stat()

        def test_mocks_see_only_the_test():
            spy = mock.Mock()
            with mock.patch("os.getcwd", spy), mock.patch("os.stat", spy), mock.patch("os.path.join", spy):
                open("pytest.ini").close()
            assert not spy.called

        def test_a_mock_given_as_a_path_is_asked_nothing_more():
            path = mock.MagicMock()
            os.path.exists(path)
            assert not path.__fspath__.called

        def test_a_child_is_silent_and_light():
            code = "import sys; print(sorted({'json', 'pytest', 'typing', 'warnings'} & set(sys.modules)))"
            plain, probed = (
                subprocess.run([sys.executable, flag, code], capture_output=True) for flag in ("-Ec", "-c")
            )
            assert (probed.stdout, probed.stderr) == (plain.stdout, b"")

        def test_a_cleared_environment():
            with mock.patch.dict(os.environ, clear=True):
                open("pytest.ini").close()

        def test_a_deleted_working_directory(tmp_path, monkeypatch):
            monkeypatch.chdir(tmp_path)
            tmp_path.rmdir()
            assert not os.path.exists("anything")
        """,
    )
    assert session.code == 0, session.output
    assert session.run["unseen"] == ["git"]


@pytest.mark.parametrize(
    "env", [{}, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}], ids=["autoload", "no-autoload"]
)
def test_a_nested_pytest_is_not_shuffled_altered_or_reported(workspace, env):
    workspace.write("inner/check.py", "".join(f"def test_{n}(): print('<{n}>')\n" for n in range(6)))
    session = workspace.pytest(
        seed="1",
        env=env,
        plugins={"extra": "def pytest_report_header(): return 'the extra plugin'"},
        source="""
        import os, re, subprocess, sys, pytest
        ARGUMENTS = ["-s", "inner/check.py"]

        def check(output):
            assert re.findall(r"<(\\d)>", output) == list("012345")
            assert "extra" not in output and "flakeboard-probe" not in output

        def test_in_a_child():
            check(subprocess.check_output([sys.executable, "-m", "pytest", *ARGUMENTS], text=True))

        def test_in_a_child_without_pythonpath(monkeypatch):
            monkeypatch.delenv("PYTHONPATH")
            check(subprocess.check_output([sys.executable, "-m", "pytest", *ARGUMENTS], text=True))

        def test_in_this_process(capsys):
            assert pytest.main(ARGUMENTS) == 0
            check(capsys.readouterr().out)
        """,
    )
    assert session.code == 0, session.output
    assert "the extra plugin" in session.output
    assert len(session.cases) == 3


def test_two_sessions_in_one_process_are_both_reported(workspace):
    script = "import pytest; pytest.main([]); pytest.main([])"
    session = workspace.pytest(source="def test_it(): assert True", python=(PYTHON, "-c", script))
    assert [report.count(b'assertions="1"') for report in session.reports] == [1, 1]


def test_the_users_own_sitecustomize_still_runs(workspace):
    folder = workspace.write("site/sitecustomize.py", "MINE = True").parent
    session = workspace.pytest(
        env={"PYTHONPATH": str(folder)},
        source="""
        import subprocess, sys, sitecustomize

        def test_it():
            assert sitecustomize.MINE
            subprocess.run([sys.executable, "-c", "from sitecustomize import MINE"], check=True)
        """,
    )
    assert session.code == 0, session.output


def test_nothing_is_left_in_the_checkout_and_only_bytecode_elsewhere(workspace):
    workspace.pytest(source="def test_it(): assert True")
    assert sorted(path.name for path in workspace.root.iterdir()) == ["pytest.ini", "test_it.py"]
    assert [path.name.rpartition("-")[0] for path in workspace.temporary.iterdir()] == ["flakeboard-bytecode"]


def test_a_syntax_error_is_reported_as_pytest_would(workspace):
    probed = workspace.pytest("-q", source="def test_it(:")
    assert probed.code == 2
    assert "SyntaxError" in probed.output
    assert "flakeboard_probe" not in probed.output


def test_a_fault_in_the_probe_is_a_gap_and_not_a_failure(workspace):
    workspace.write(
        "conftest.py", "import flakeboard_probe.observation as it\nit.as_json = lambda record: 1 / 0"
    )
    session = workspace.pytest(source="def test_it(): pass")
    assert (session.code, session.records) == (0, {"test_it": None})
    assert "error:ZeroDivisionError" in session.run["unseen"]


def test_an_installed_plugin_attaches_once_and_not_inside_an_observed_test(workspace):
    folder = workspace.write(
        "plugins/installed.py",
        """
        from pathlib import Path
        from flakeboard.probe.observer.session import attach, is_observed

        def pytest_load_initial_conftests(early_config):
            if not is_observed(early_config):
                attach(early_config, Path.home() / "reports")
        """,
    ).parent
    workspace.write(
        "test_it.py",
        """
        import subprocess, sys
        def test_inner(): open("state", "w").close()
        def test_outer(): subprocess.run([sys.executable, "-m", "pytest", "-k", "inner"], check=True)
        """,
    )
    search_path = os.pathsep.join([str(folder), str(Path(flakeboard.__file__).parent.parent)])
    env = {"PYTHONPATH": search_path, "PYTEST_PLUGINS": "installed"}

    assert len(workspace.pytest(env=env).cases) == 2
    assert not (workspace.home / "reports").exists()

    workspace.execute([sys.executable, "-m", "pytest", "-n1"], workspace.env | env)
    (report,) = (workspace.home / "reports").iterdir()
    assert report.read_text().count('"written":["state"]') == 2
