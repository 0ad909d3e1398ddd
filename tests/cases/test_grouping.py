"""One cause is one card."""

import random

import pytest

from flakeboard.domain.cases import editing
from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.failures.signatures import names_a_cause, signature_of
from flakeboard.domain.hazards.naming import covers, random_names, scratch_folders
from flakeboard.domain.parsed_reports import Failure
from tests.support.case_projects import TEN
from tests.support.cases import FIX

LEAK = "RuntimeError: the sampling thread of the profiler is still alive"
LOCKED = "OperationalError: database is locked"
TREES = ["alder", "birch", "cedar", "elm"]


def flake(project, name, says=LEAK, marks="prpp"):
    project.runs({name: marks}, says=says)


def touch(project, case_id):
    project.save(editing.comment(project.case(case_id), "Looking.", project.by))


def names(project):
    project.keep_up()
    return [case.name for case in project.stored.values() if case.duplicate_of is None]


@pytest.mark.parametrize(
    ("message", "telling"),
    [
        (LEAK, True),
        (LOCKED, True),
        ("RuntimeWarning: coroutine 'Poller._run' was never awaited", True),
        ("AssertionError: Test leaked subprocesses: [4711]", True),
        ("java.lang.IllegalStateException: pool 'orders' is closed", True),
        ("", False),
        ("TimeoutError", False),
        ("TimeoutError: no answer after 500 ms", False),
        ('Error: Timeout of 2000ms exceeded. For async tests and hooks, ensure "done()" is called', False),
        ("ConditionTimeoutException: Condition with lambda expression was not fulfilled", False),
        ("assert 'pending' == 'paid'", False),
        ("AssertionError: expected status 200, got 503", False),
        ("KeyError: 'id'", False),
        ("AttributeError: 'NoneType' object has no attribute 'id'", False),
        ("TypeError: Cannot read properties of undefined (reading 'id')", False),
        ("ConnectionResetError: [Errno 104] Connection reset by peer", False),
        ("Process exited with code 1", False),
    ],
)
def test_only_a_particular_error_names_a_cause(message, telling):
    assert names_a_cause(signature_of(Failure(type="", message=message, text="", output=""))) is telling


def test_tests_with_one_telling_error_share_a_case_though_they_never_fail_together(any_pace):
    for name in TREES[:3]:
        flake(any_pace, name)
    flake(any_pace, "elm", LOCKED)

    assert any_pace.grouping() == [TREES[:3], ["elm"]]
    assert len(any_pace.stored) == 2


def test_errors_that_differ_only_in_their_tests_names_join_nothing(project):
    for name in (names := ["import_1", "import_2", "import_3"]):
        flake(project, name, f"fixture of {name} was left dirty")

    assert project.grouping() == [[name] for name in names]


def test_a_generic_error_joins_nothing(project):
    for name in TREES:
        flake(project, name, "TimeoutError")

    assert project.grouping() == [[name] for name in TREES]


@pytest.mark.parametrize("leak_first", [True, False])
def test_a_test_with_a_flake_of_its_own_does_not_chain_two_causes(any_pace, leak_first):
    flake(any_pace, "alder")
    flake(any_pace, "birch")
    for says in [LEAK, LOCKED, LOCKED, LOCKED][:: 1 if leak_first else -1]:
        flake(any_pace, "cedar", says)
    flake(any_pace, "elm", LOCKED)

    assert any_pace.grouping() == [["alder", "birch"], ["cedar", "elm"]]
    assert any_pace.keep_up() == []


def test_a_shared_error_never_merges_into_a_case_that_somebody_has_worked_on(project):
    for name in TREES[:3]:
        flake(project, name, "TimeoutError")
    touch(project, 1)

    for name in TREES[:3] * 2:
        flake(project, name)

    assert project.grouping() == [["alder"], ["birch", "cedar"]]


@pytest.mark.parametrize(
    ("edit", "grouping"),
    [
        ({"assignee": "platform"}, [["alder", "birch"]]),
        ({"resolution": Resolution.ACCEPTED, "reason": "Rare."}, [["alder"], ["birch"]]),
    ],
)
def test_the_next_test_with_the_error_joins_only_an_open_case(project, edit, grouping):
    flake(project, "alder")
    project.edit(**edit)

    flake(project, "birch")

    assert project.grouping() == grouping


def test_tests_that_suspect_one_polluter_share_a_case(project):
    chance = random.Random(1)
    for _ in range(60):
        order = chance.sample(["leak", *TREES], 5)
        hit = set(order[order.index("leak") :]) & {"alder", "birch"}
        project.runs({name: "f" if name in hit else "p" for name in order}, says="(no details in the report)")

    assert project.grouping() == [["alder", "birch"]]


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        (["media/avatar_QxkPlmw.png", "media/avatar_a-b_cde.png"], "media/avatar_*.png"),
        (["qxkplmw.png", "abcdefg.png"], "*.png"),
        (["qxkplmw", "abcdefg"], "./*"),
        (["out/qxkplmw/report.json", "out/abcdefg/report.json"], "out/*/report.json"),
        (["~/.shop-qxkplmw/", "~/.shop-abcdefg/"], "~/.shop-*/"),
    ],
)
def test_a_name_that_changes_from_run_to_run_becomes_a_pattern(paths, pattern):
    assert random_names([[path, "live/state.png"] for path in paths]) == dict.fromkeys(paths, pattern)
    assert all(covers(pattern, path) for path in paths)
    assert not covers(pattern, "live/state.png")


def test_only_a_folder_that_tests_fill_is_one_resource():
    apart = ["var/state.json", "var/app.log", "var/a/x", "var/b/x", "a", "b", "c", "~/.a", "~/.b", "~/.c"]
    files = [f"scratch/{name}.txt" for name in TREES[:3]] + ["scratch/deep/x"]
    folders = [f"out/{number}/x" for number in range(6)]

    assert scratch_folders([*apart, *files, *folders]) == (
        dict.fromkeys(files, "scratch/*") | dict.fromkeys(folders, "out/*")
    )


def test_a_randomly_named_file_is_one_case_that_only_a_real_fix_closes(any_pace):
    for name in TREES:
        any_pace.runs("p", wrote=[f"media/avatar_{name}.png"])
    assert (names(any_pace), len(any_pace.stored), len(any_pace.case().members)) == (
        ["media/avatar_*.png"],
        1,
        1,
    )

    any_pace.claim()
    any_pace.runs("p", wrote=["media/avatar_fir.png"], commit=FIX)
    assert (any_pace.case().reopened, len(any_pace.stored)) == (1, 1)


def test_a_scratch_folder_is_one_case_and_an_allowed_file_is_no_part_of_it(any_pace):
    any_pace.allowed.append("scratch/app.log")
    for name in TREES:
        any_pace.runs({name: "p"}, wrote=[f"scratch/{name}.txt"])
    assert (names(any_pace), any_pace.grouping()) == (["scratch/*"], [TREES])

    any_pace.claim()
    any_pace.runs(dict.fromkeys(TREES, TEN), wrote=["scratch/app.log"], commit=FIX)
    assert any_pace.case().verified


def test_a_file_that_somebody_works_on_keeps_its_case_when_its_folder_fills(project):
    project.runs({"test_pay": "p"}, wrote=["live/state.json"])
    project.edit(stage=Stage.REPRODUCED, reproduction="Run it.")

    for name in TREES:
        project.runs({name: "p"}, wrote=[f"live/{name}.txt"])

    assert (names(project), project.grouping()) == (["live/state.json", "live/*"], [TREES, ["test_pay"]])
