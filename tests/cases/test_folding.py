"""A flake's card waits off the board until it has earned attention, and leaves it when the flake stops."""

from dataclasses import replace

import pytest

from flakeboard.domain.cases.case import Fold
from flakeboard.domain.origin import Trigger
from tests.support.cases import OFTEN
from tests.support.reports import sha

LATER = sha("later")


@pytest.mark.parametrize("again", ["fp", "r"])
def test_one_red_run_is_folded_until_a_second_occasion(project, again):
    project.runs("p" * 40 + "fp")
    assert project.case().folded is Fold.LOW_IMPACT

    project.runs("p" * 40 + again)
    assert project.case().folded is None


def test_failing_in_two_variants_of_one_run_is_one_occasion(project):
    project.runs("p" * 60)
    for variant in ("linux", "windows"):
        project.runs("r", variant=variant, part_of=1000)

    assert project.case().folded is Fold.LOW_IMPACT


@pytest.mark.parametrize(("runs", "fold"), [(8, None), (9, Fold.LOW_IMPACT)])
def test_one_failure_in_few_runs_is_a_rate_that_matters(project, runs, fold):
    project.runs("p" * (runs - 1) + "r")

    assert project.case().folded is fold


@pytest.mark.parametrize(("minutes", "fold"), [(61, None), (59, Fold.LOW_IMPACT)])
def test_one_failure_that_lost_an_hour_is_a_cost_that_matters(project, minutes, fold):
    project.runs("p" * 40 + "f", others=0)
    failing = project.attempts[41]
    project.attempts[41] = replace(failing, seconds=failing.seconds * 0 + 60 * minutes)

    assert project.case().folded is fold


def test_a_flake_that_one_pull_request_brings_opens_no_case(project):
    project.runs("p" * 100)
    for mark in "fpf":
        project.runs(mark, commit=LATER, branch="race", trigger=Trigger.PULL_REQUEST, pull_request=9)
        assert project.grouping() == []


def test_the_case_of_a_flake_that_stopped_says_so_until_it_fails_again(project):
    project.runs(OFTEN)
    project.keep_up()

    project.runs("p" * 100, commit=LATER)
    case = project.case()
    assert (case.folded, case.resolution) == (Fold.STOPPED_FLAKING, None)
    assert case.summary.headline.endswith("It stopped with no recorded fix.")

    project.runs("r", commit=LATER)
    assert project.case().folded is None


def test_a_case_with_a_fix_does_not_say_that_none_is_recorded(project):
    project.claimed_flake()

    project.runs("p" * 100, commit=LATER, ancestors=(sha("unrelated"),))

    assert project.case().summary.headline.endswith("has passed all 100 since.")


@pytest.mark.parametrize(
    ("occasions", "days", "fold"), [(2, 6, None), (2, 8, Fold.LOW_IMPACT), (3, 20, None)]
)
def test_two_occasions_earn_a_week_on_the_board_and_a_third_earns_a_place(project, occasions, days, fold):
    project.runs(("p" * 60 + "r") * occasions)
    project.wait(days=days)
    project.runs("p")

    assert project.case().folded is fold
