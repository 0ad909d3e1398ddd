import random

import pytest

from flakeboard.domain.cases import editing
from flakeboard.domain.cases.case import Fold, Resolution, Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.origin import Env
from tests.support.case_projects import SimulatedProject
from tests.support.cases import FIX, OFTEN
from tests.support.reports import sha

BURSTS = "pppppppppr" * 8
RARE = "p" * 40 + "r" + "p" * 40


def dismiss(project, resolution=Resolution.ACCEPTED):
    project.edit(resolution=resolution, reason="Not worth a fix.")


def test_a_broken_test_opens_no_case(project):
    project.runs("ppppp")
    project.runs("fffff", commit=sha("culprit"))

    assert project.grouping() == []


def test_parametrisations_share_a_case_whenever_they_begin_to_flake(any_pace):
    any_pace.runs({"test_pay[card]": "prp", "test_pay[cash]": "ppp", "test_ship": "ppr"})
    any_pace.runs({"test_pay[card]": "ppp", "test_pay[cash]": "rpp", "test_pay[gift]": "ppp"})

    assert any_pace.grouping() == [["test_pay[card]", "test_pay[cash]"], ["test_ship"]]
    assert sorted(case.name for case in any_pace.stored.values()) == ["test_pay", "test_ship"]


def test_tests_that_fail_together_with_one_signature_share_a_case(any_pace):
    any_pace.runs({"test_pay": BURSTS, "test_ship": BURSTS, "test_list": BURSTS[::-1]})

    assert any_pace.grouping() == [["test_list"], ["test_pay", "test_ship"]]


def test_failing_together_without_a_word_is_not_one_signature(project):
    project.runs({"test_pay": BURSTS, "test_ship": BURSTS}, says=NO_DETAILS)

    assert project.grouping() == [["test_pay"], ["test_ship"]]


@pytest.mark.parametrize(("touched", "homes"), [([2], [2]), ([1, 2], [1, 2])])
def test_a_case_that_somebody_has_touched_is_never_merged_away(project, touched, homes):
    project.runs({"test_pay": "pr", "test_ship": "rp"})
    for case_id in touched:
        project.save(editing.comment(project.case(case_id), "Looking.", project.by))

    project.runs({"test_pay": BURSTS, "test_ship": BURSTS})
    project.keep_up()

    assert [case.id for case in project.stored.values() if case.duplicate_of is None] == homes


def test_a_live_write_opens_one_case_for_each_resource(project):
    project.runs({"test_pay": "pp", "test_ship": "pp"}, wrote=["live/state.json"])
    project.runs({"test_list": "pp"}, wrote=["live/state.json", "~/.shop/token"])

    assert project.grouping() == [["test_list"], ["test_list", "test_pay", "test_ship"]]
    assert [case.name for case in project.stored.values()] == ["live/state.json", "~/.shop/token"]


def test_an_allowed_write_opens_no_case_and_closes_one_for_as_long_as_it_is_allowed(project):
    project.allowed.append("live/cache.db")
    project.runs("pp", wrote=["live/cache.db", "live/state.json"])
    assert (project.grouping(), project.case().folded) == ([["test_pay"]], None)

    project.allowed.append("live/*.json")
    assert project.case().resolution is Resolution.ACCEPTED

    project.allowed.pop()
    assert (project.case().stage, project.history()) == (Stage.DETECTED, ["opened", "closed", "returned"])


def test_a_test_that_is_flaky_and_hollow_has_two_cases(project):
    project.runs(OFTEN * 2, assertions=2)
    project.runs("p" * 10, assertions=0, env=Env.LOCAL)

    assert [project.case(1).kind, project.case(2).kind] == [FindingKind.FLAKY, FindingKind.HOLLOW]


def test_a_rare_flake_that_turns_no_run_red_is_folded_until_it_does(project):
    project.runs(RARE)
    assert project.case().folded is Fold.LOW_IMPACT

    project.runs("fp")
    assert project.case().folded is None


def test_touching_a_folded_case_brings_it_out(project):
    project.runs(RARE)

    assert project.edit(title="Slow gateway").folded is None


def test_a_case_folds_after_thirty_quiet_days_and_returns_with_a_failure(project):
    project.runs(OFTEN)
    project.keep_up()

    for days, marks, fold in [(29, "p", None), (2, "p", Fold.QUIET), (0, "fp", None)]:
        project.wait(days=days)
        project.runs(marks)
        assert project.case().folded is fold


def test_a_case_that_somebody_has_taken_never_folds(project):
    project.runs(OFTEN)
    project.edit(assignee="platform")

    project.wait(days=60)
    project.runs("p")

    assert project.case().folded is None


@pytest.mark.parametrize(
    ("since", "stage"),
    [
        (BURSTS, Stage.CLOSED),
        ("rr" + "p" * 10, Stage.CLOSED),
        ("pr" * 12, Stage.DETECTED),
        ("p" * 60 + "pr" * 15 + "p" * 60, Stage.DETECTED),
    ],
    ids=["the same rate", "a little bad luck", "much worse", "a bad spell"],
)
def test_a_dismissed_case_returns_only_on_clearly_worse_evidence(project, since, stage):
    project.runs(BURSTS)
    dismiss(project)

    project.runs(since)

    assert project.case().stage is stage
    assert project.grouping() == [["test_pay"]]
    assert ("returned" in project.history(), project.case().reopened) == (stage is Stage.DETECTED, 0)


@pytest.mark.parametrize(("where", "stage"), [({}, Stage.DETECTED), ({"branch": "stale"}, Stage.CLOSED)])
def test_a_removed_test_returns_if_it_goes_on_failing_on_the_default_branch(project, where, stage):
    project.runs(OFTEN)
    dismiss(project, Resolution.REMOVED)

    project.runs("prprpr", commit=sha("later"), **where)

    assert project.case().stage is stage


@pytest.mark.parametrize("seed", range(6))
def test_the_outcome_does_not_depend_on_when_passes_happen(seed):
    chance = random.Random(seed)
    before = {name: "".join(chance.choices("pr", (2, 1), k=14)) + "r" for name in ("a[1]", "a[2]", "b", "c")}
    after = {name: "".join(chance.choices("prs", (60, 1, 4), k=30)) for name in before}
    outcomes = []
    for eager in (True, False):
        project = SimulatedProject(eager=eager)
        project.runs(before)
        project.keep_up()
        for case in list(project.stored.values()):
            if case.duplicate_of is None:
                project.claim(case.id)
        project.runs(after, commit=FIX)
        project.keep_up()
        cases = (case for case in project.stored.values() if case.duplicate_of is None)
        outcomes.append({case.name: (case.stage, case.reopened, case.verified) for case in cases})

    assert outcomes[0] == outcomes[1]
