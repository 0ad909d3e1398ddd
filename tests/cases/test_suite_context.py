"""A pass proves a fix only if the test ran with the same kind of suite as when it failed."""

import random

import pytest

from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.verification.proof import Uncounted
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.significance import clean_runs_needed
from tests.support.case_projects import TEN
from tests.support.cases import FIX, OFTEN


def uncounted(project):
    return project.case().verification.checks[0].uncounted


def test_a_test_that_failed_only_when_shuffled_is_verified_only_by_shuffled_runs(any_pace):
    any_pace.runs(TEN)
    any_pace.claimed_flake(seed="7")

    any_pace.runs(TEN * 3, commit=FIX)
    assert (any_pace.case().stage, uncounted(any_pace)) == (Stage.VERIFYING, {Uncounted.NOT_SHUFFLED: 30})
    assert any_pace.case().verification.note.startswith("0 of 10 clean runs in CI, shuffled. Not counted: 30")

    any_pace.runs(TEN, commit=FIX, seed="8")
    assert any_pace.case().verified


def test_one_that_failed_in_the_usual_order_too_is_verified_in_any(project):
    project.runs(OFTEN)
    project.claimed_flake(seed="7")
    project.runs(TEN, commit=FIX)

    assert project.case().verified


@pytest.mark.parametrize(
    ("failed_among", "passed_among", "counts"),
    [(99, 0, False), (99, 23, False), (99, 24, True), (1, 0, False), (0, 0, True), (0, 99, True)],
)
def test_passes_without_the_suite_do_not_prove_a_fix(project, failed_among, passed_among, counts):
    project.claimed_flake(others=failed_among)
    project.runs(TEN, commit=FIX, others=passed_among)

    assert project.case().verified is counts
    assert uncounted(project) == ({} if counts else {Uncounted.WITHOUT_SUITE: 10})


def test_a_suite_is_no_larger_for_running_in_a_matrix(project):
    for run, mark in enumerate(OFTEN, start=1000):
        for variant in "abcdefgh":
            project.runs(mark if variant == "a" else "p", variant=variant, part_of=run)
    project.claim()
    project.runs(TEN, commit=FIX, variant="a")

    assert project.case().verified


def test_a_test_that_is_run_again_and_again_is_still_alone(project):
    project.claimed_flake()
    project.runs(TEN, commit=FIX, others=0, part_of=1000)

    assert (project.case().stage, uncounted(project)) == (Stage.VERIFYING, {Uncounted.WITHOUT_SUITE: 10})


def test_passes_alone_before_the_fix_do_not_thin_the_record(project):
    project.runs(OFTEN[:5])
    project.runs(TEN * 2, others=0)
    project.runs(OFTEN[5:])

    assert project.claim().verification.needed == clean_runs_needed(5, 10)


def test_a_failure_counts_in_any_company(project):
    project.claimed_flake(seed="7")
    project.runs("r", commit=FIX, others=0)

    assert project.case().reopened == 1


POLLUTED = {"test_leaks": "p", "test_pay": "f"}
AFTER_POLLUTER = {"test_leaks": "p", "test_pay": "p"}
BEFORE_POLLUTER = {"test_pay": "p", "test_leaks": "p"}


def claim_an_order_flake(project):
    for order in random.Random(1).choices([POLLUTED, BEFORE_POLLUTER], k=40):
        project.runs(order)
    assert project.case().summary.clue_kind is ClueKind.ORDER
    project.claim()


def test_an_order_flake_is_verified_only_by_runs_that_have_its_polluter_first(any_pace):
    claim_an_order_flake(any_pace)

    for _ in range(30):
        any_pace.runs(BEFORE_POLLUTER, commit=FIX)
    assert (any_pace.case().stage, uncounted(any_pace)) == (Stage.VERIFYING, {Uncounted.BEFORE_POLLUTER: 30})

    for _ in range(10):
        any_pace.runs(AFTER_POLLUTER, commit=FIX)
    assert any_pace.case().verified


def test_the_polluter_is_remembered_when_the_failures_have_left_the_window(project):
    claim_an_order_flake(project)
    project.wait(days=40)

    for _ in range(30):
        project.runs(BEFORE_POLLUTER, commit=FIX)

    assert (project.case().stage, uncounted(project)) == (Stage.VERIFYING, {Uncounted.BEFORE_POLLUTER: 30})


def test_the_polluter_is_followed_through_a_rename(project):
    claim_an_order_flake(project)
    project.rename("test_leaks", "test_drips")
    project.wait(days=40)

    for _ in range(30):
        project.runs({"test_pay": "p", "test_drips": "p"}, commit=FIX)

    assert (project.case().stage, uncounted(project)) == (Stage.VERIFYING, {Uncounted.BEFORE_POLLUTER: 30})


@pytest.mark.parametrize("days", [0, 40])
def test_reports_without_an_order_prove_nothing_of_a_flake_that_they_never_showed(project, days):
    claim_an_order_flake(project)
    project.wait(days=days)

    for _ in range(30):
        project.runs(AFTER_POLLUTER, commit=FIX, in_order=False)

    assert (project.case().stage, uncounted(project)) == (Stage.VERIFYING, {Uncounted.BEFORE_POLLUTER: 30})


@pytest.mark.parametrize("days", [0, 40])
def test_reports_without_an_order_prove_the_fix_of_a_flake_that_they_showed(project, days):
    for order in random.Random(1).choices([POLLUTED, BEFORE_POLLUTER], k=40):
        project.runs(order, variant="serial")
        project.runs(dict(sorted(order.items())), variant="parallel", in_order=False)
    assert project.case().summary.clue_kind is ClueKind.ORDER
    project.claim()
    project.wait(days=days)

    for _ in range(30):
        project.runs(AFTER_POLLUTER, commit=FIX, variant="parallel", in_order=False)

    assert project.case().verified


def test_removing_the_polluter_is_a_fix_that_runs_can_prove(any_pace):
    claim_an_order_flake(any_pace)

    any_pace.runs(TEN * 2, commit=FIX)

    assert any_pace.case().verified
