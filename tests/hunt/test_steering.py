"""Real pytest processes run exactly what a step says, whatever the command and its plugins want."""

import pytest

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.runner.hunt.adapter import CommandError
from tests.support.hunting import step

VICTIM = "test_a.py::test_victim[a b-[::]]"
POLLUTER = "test_b.py::TestDirty::test_pollutes"
BROKEN = "test_b.py::test_broken"


@pytest.fixture
def polluted(checkout):
    checkout.write(
        test_a="""
            import os, pytest

            @pytest.mark.parametrize("word", ["a b-[::]"])
            def test_victim(word, tmp_path):
                assert "DIRT" not in os.environ
                (tmp_path / "fresh").mkdir()
        """,
        test_b="""
            import os

            class TestDirty:
                def test_pollutes(self):
                    os.environ["DIRT"] = "1"

            def test_broken():
                assert False
        """,
    )
    return checkout


@pytest.mark.parametrize(
    "arguments",
    [
        ["-x", "test_a.py", "test_b.py"],
        ["-p", "xdist.plugin", "-n", "2"],
        ["-k", "not victim"],
        ["-p", "pytest_rerunfailures", "--reruns", "3"],
    ],
    ids=" ".join,
)
def test_the_order_holds_against_the_commands_options(polluted, arguments):
    trial = polluted.adapter(VICTIM, *arguments).run(step(BROKEN, POLLUTER))
    assert (trial.outcome, trial.ran) == (Outcome.FAILED, (BROKEN, POLLUTER))


def test_the_order_holds_against_a_conftest_that_has_the_last_word(polluted):
    polluted.write(conftest="def pytest_collection_finish(session): session.items.reverse()")
    assert polluted.adapter(VICTIM).run(step(POLLUTER, BROKEN)).ran == (POLLUTER, BROKEN)


def test_a_retry_hides_no_failure(checkout):
    checkout.write(
        test_a="""
            import itertools, pytest
            attempts = itertools.count()

            @pytest.mark.flaky(reruns=2)
            def test_second_time():
                assert next(attempts)
        """
    )
    adapter = checkout.adapter("test_a.py::test_second_time", "-p", "pytest_rerunfailures")
    assert adapter.run(step()).outcome is Outcome.FAILED


def test_a_sweep_sets_the_test_up_afresh_and_stops_at_its_first_failure(polluted):
    adapter = polluted.adapter(VICTIM)
    trial = adapter.run(step(VICTIM, VICTIM, POLLUTER, VICTIM, BROKEN, until=Outcome.FAILED))
    assert (trial.outcome, trial.ran) == (Outcome.FAILED, (VICTIM, VICTIM, POLLUTER))
    assert trial.outcomes == {VICTIM: Outcome.FAILED, POLLUTER: Outcome.PASSED}


def test_an_order_that_outlasts_its_allowance_skips_to_the_test(polluted):
    trial = polluted.adapter(VICTIM).run(step(BROKEN, POLLUTER, allowance=-1))
    assert (trial.outcome, trial.ran) == (Outcome.PASSED, (BROKEN,))


@pytest.mark.parametrize("paths", [[], ["test_a.py", "deep/test_c.py::test_idle"]], ids=["all", "named"])
def test_other_files_are_imported_only_when_the_recipe_says(polluted, paths):
    polluted.write(
        deep__conftest="", deep__test_c="import os\nos.environ['DIRT'] = '1'\ndef test_idle(): pass"
    )
    adapter = polluted.adapter(VICTIM, *paths)
    assert adapter.run(step()).outcome is Outcome.PASSED
    assert adapter.run(step(imports=("deep/test_c.py",))).outcome is Outcome.FAILED
    assert "--deselect=deep/test_c.py::" in adapter.plain_command(Recipe(imports=("deep/test_c.py",)))


def test_no_plain_command_is_offered_where_it_would_run_in_another_order(polluted):
    polluted.write(conftest="def pytest_collection_modifyitems(items): items.sort(key=lambda i: i.nodeid)")
    assert polluted.adapter(VICTIM).plain_command(Recipe((POLLUTER,))) is None


@pytest.mark.parametrize(
    ("body", "timeout", "message"),
    [("threading.Event().wait()", 0.2, "still running"), ("os._exit(9)", None, "ended with code 9")],
)
def test_a_test_that_hangs_or_kills_pytest_has_failed(checkout, body, timeout, message):
    checkout.write(test_a=f"import os, threading\ndef test_it(): {body}")
    adapter = checkout.adapter("test_a.py::test_it", timeout=timeout)
    assert adapter.run(step()).outcome is Outcome.FAILED
    assert message in adapter.failures[Recipe()].message


def test_a_bystander_that_kills_pytest_is_left_out_from_then_on(polluted):
    polluted.write(test_c="import os\ndef test_dies(): os._exit(9)")
    adapter, order = polluted.adapter(VICTIM), step("test_c.py::test_dies", BROKEN)
    assert [adapter.run(order).outcome for _ in range(2)] == [None, Outcome.PASSED]
    assert "test_c.py::test_dies was left out" in adapter.notes[0]


def test_the_environment_changes_reach_the_test(checkout):
    checkout.write(
        test_a="""
            import locale, os, pathlib, time

            def test_it():
                assert time.localtime().tm_gmtoff == 14 * 3600
                assert "utf" not in locale.getpreferredencoding().lower()
                assert not (pathlib.Path.home() / "settings").exists()
                assert os.environ["PYTHONHASHSEED"] == "7"
        """
    )
    (checkout.folder.parent / "home" / "settings").touch()
    changes = (EnvironmentChange.TIME_ZONE_EAST, EnvironmentChange.ASCII_LOCALE, EnvironmentChange.CLEAN_HOME)
    trial = checkout.adapter("test_a.py::test_it").run(step(environment=changes, hash_seed=7))
    assert trial.outcome is Outcome.PASSED


def test_a_test_may_be_named_from_the_current_folder(checkout, monkeypatch):
    checkout.write(deep__test_a="def test_it(): pass")
    monkeypatch.chdir("deep")
    assert checkout.adapter("test_a.py::test_it").suite.test == "deep/test_a.py::test_it"


def test_an_unknown_test_gets_near_matches(polluted):
    with pytest.raises(NotFoundError, match=f"Did you mean: {BROKEN}"):
        polluted.adapter("test_b.py::test_brocken")


def test_a_command_that_pytest_refuses_shows_what_pytest_said(polluted):
    with pytest.raises(CommandError) as refusal:
        polluted.adapter(VICTIM, "--no-such-option")
    assert any("--no-such-option" in line for line in refusal.value.output)


def test_a_skipped_test_cannot_be_hunted(checkout):
    checkout.write(test_a="import pytest\ndef test_it(): pytest.skip('no printer')")
    with pytest.raises(CommandError, match="no printer"):
        checkout.adapter("test_a.py::test_it").run(step())


def test_a_test_that_writes_live_state_is_repeated_only_with_consent(checkout):
    checkout.write(test_a="def test_it():\n    with open('ledger.txt', 'a') as file: file.write('x')")
    adapter = checkout.adapter("test_a.py::test_it")
    adapter.run(step())
    with pytest.raises(InvalidError, match=r"ledger\.txt.*--yes"):
        adapter.run(step())
    assert (checkout.folder / "ledger.txt").read_text() == "x"

    adapter = checkout.adapter("test_a.py::test_it", yes=True)
    assert [adapter.run(step()).outcome for _ in range(2)] == [Outcome.PASSED] * 2


def test_a_write_to_the_usual_temporary_folder_needs_no_consent_after_a_clean_home(checkout, tmp_path):
    checkout.environ["TMPDIR"] = str(tmp_path)
    checkout.write(
        test_a=f"import pathlib\ndef test_it(): pathlib.Path({str(tmp_path / 'x')!r}).write_text('x')"
    )
    adapter = checkout.adapter("test_a.py::test_it")
    adapter.run(step(environment=(EnvironmentChange.CLEAN_HOME,)))
    assert adapter.run(step()).outcome is Outcome.PASSED


def test_a_file_that_one_test_leaves_and_another_looks_for_is_seen_as_shared(checkout):
    checkout.write(
        test_a="""
            import pathlib
            def test_looks(): assert not pathlib.Path("lock.txt").exists()
            def test_leaves(): pathlib.Path("lock.txt").write_text("x")
        """
    )
    adapter = checkout.adapter("test_a.py::test_looks")
    adapter.run(step())
    adapter.run(step("test_a.py::test_leaves"))
    assert adapter.shared_with("test_a.py::test_leaves") == ("lock.txt",)
