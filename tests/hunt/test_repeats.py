"""The rounds of `run --repeat-new`, whom they blame, and which files a change touches."""

from random import Random

import pytest

from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.recipe import ALONE, Recipe
from flakeboard.domain.hunts.repeats import (
    Novelty,
    RepeatAttempt,
    RepeatedTest,
    RepeatResult,
    repeat,
    that_fit,
)
from flakeboard.domain.hunts.result import Experiment
from flakeboard.runner.new_tests import changed_files
from flakeboard.wire.pull_requests import NewTests
from tests.support.checkouts import checkout, commit, git, write


def repeated(fails, novelty, times=10, processes=99, **facts):
    """`fails` is asked with the recipe of `test`, and with how often it has run."""
    facts = {"passed_in_suite": True} | facts
    tests = [
        RepeatedTest("test", novelty, **facts),
        RepeatedTest("old", Novelty.TOUCHED),
        RepeatedTest("new", Novelty.NEW),
    ]
    started, seen = [], []

    def run(experiment, order):
        if len(started) == processes:
            raise OutOfTimeError
        started.append(experiment)
        recipes = {
            t: Recipe(tuple(order[:n]), load=experiment is Experiment.LOAD) for n, t in enumerate(order)
        }
        seen.extend(test for test in order if test == "test")
        return {
            t: RepeatAttempt(r, "no" if t == "test" and fails(r, len(seen)) else None)
            for t, r in recipes.items()
        }

    return repeat(tests, times, run, Random(1)), tests, started


@pytest.mark.parametrize("times", [1, 2, 3, 10])
def test_each_test_is_repeated_as_often_as_asked_in_shared_processes(times):
    in_time, tests, started = repeated(lambda *_: False, Novelty.NEW, times)
    assert (in_time, [len(test.attempts) for test in tests]) == (True, [times] * 3)
    assert len(started) == times + 2 * (times > 2)
    assert (Experiment.LOAD in started, Experiment.ALONE in started) == (times > 1, times > 2)


@pytest.mark.parametrize(
    ("fails", "if_new", "if_touched"),
    [
        (lambda recipe, runs: runs % 4 == 0, RepeatResult.FLAKY, RepeatResult.FLAKY),
        (lambda recipe, runs: "new" in recipe.before, RepeatResult.FLAKY, RepeatResult.FLAKY),
        (lambda recipe, runs: "old" in recipe.before, RepeatResult.FLAKY, RepeatResult.UNSTEADY),
        (lambda recipe, runs: recipe.load, RepeatResult.FLAKY, RepeatResult.UNSTEADY),
    ],
    ids=["by chance", "after a new test", "after an old test", "under load"],
)
def test_an_older_test_is_held_against_the_change_only_where_its_record_speaks(fails, if_new, if_touched):
    results = [repeated(fails, novelty)[1][0].result for novelty in Novelty]
    assert results == [if_new, if_touched, RepeatResult.UNSTEADY]


def test_a_plain_failure_is_no_flake_and_chance_needs_no_other_test():
    _, (test, *_), _ = repeated(lambda *_: True, Novelty.NEW, passed_in_suite=False, failure_in_suite="no")
    assert test.result is RepeatResult.ALWAYS_FAILS
    _, (test, *_), _ = repeated(lambda _, runs: runs in (1, 12), Novelty.NEW)
    assert (test.failed[0].recipe.before, test.failed_alone.recipe) == (("new", "old"), ALONE)


def test_the_budget_keeps_what_was_seen_and_goes_to_new_tests_first():
    in_time, (test, *_), _ = repeated(lambda _, runs: runs == 2, Novelty.NEW, processes=3)
    assert (in_time, len(test.attempts), test.result) == (False, 3, RepeatResult.FLAKY)

    tests = [
        RepeatedTest("slow", Novelty.TOUCHED, 2),
        RepeatedTest("new", Novelty.NEW, 8),
        RepeatedTest("quick", Novelty.TOUCHED, 1),
    ]
    assert [test.test for test in that_fit(tests, 10, 300)] == ["new", "quick"]


def test_the_files_of_a_change_in_the_clones_that_ci_makes(tmp_path):
    origin = checkout(tmp_path / "origin", {"a.py": "", "b.py": "", "gone.py": ""})
    git(origin, "switch", "--quiet", "--create", "tax")
    (origin / "gone.py").unlink()
    head = commit(origin, {"a.py": "1"})
    git(origin, "switch", "--quiet", "main")
    main = commit(origin, {"b.py": "somebody else's"})
    git(origin, "switch", "--quiet", "--create", "merged")
    git(origin, "merge", "--no-ff", "--message", "Trial merge", "tax")

    def changed(name, branch, *options, said=None, **parameters):
        git(tmp_path, "clone", "--quiet", "--branch", branch, *options, origin.as_uri(), name)
        write(tmp_path / name, {"draft.py": ""} if parameters.get("env") == "local" else {})
        found = changed_files(tmp_path / name, {"env": "ci", "default_branch": "main"} | parameters, said)
        return found and list(found.paths)

    assert changed("trial", "merged", "--depth=2", head_commit=head) == ["a.py"]
    assert changed("laptop", "tax", env="local") == ["a.py", "draft.py"]
    assert changed("shallow", "tax", "--depth=1") is None
    assert changed(
        "push", "merged", said=NewTests(True, "merged", main, [], []), default_branch="merged"
    ) == ["a.py"]
