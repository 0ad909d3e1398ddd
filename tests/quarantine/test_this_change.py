import pytest

from flakeboard.client.answers import parse_answer
from flakeboard.wire.quarantines import Judgement
from flakeboard.wire.summaries import sections
from tests.support.databases import sqlite_only
from tests.support.quarantining import OTHER_WAY, SELDOM
from tests.support.reports import sha

PULL_REQUEST = {"branch": "race", "pull_request": 9, "trigger": "pull_request", "commit": sha("race")}
FAILING = {"test_pay": "fail", "test_steady": "pass"}


def told(judgement):
    (section,) = sections([parse_answer(Judgement, judgement)], str, gate=False, overruled=False)
    return section.group, section.entries[0].facts


# Too few runs to tell the two apart, and enough.
@pytest.mark.parametrize(("passes", "group"), [(3, "new"), (40, "made_flaky")])
def test_a_flake_that_a_pull_request_brings_is_new_and_charges_main_nothing(keeper, passes, group):
    keeper.runs("p" * passes)
    keeper.runs("fp", **PULL_REQUEST)
    judgement = keeper.judge(FAILING, **PULL_REQUEST)
    facts = f"never failed on main in {passes} runs, fails 2 of 3 on this pull request"
    assert told(judgement) == (group, facts)
    assert [judgement["failures"][0][name] for name in ("flake_failures", "flake_runs")] == [0, passes]


@sqlite_only
@pytest.mark.parametrize(
    ("before", "now", "change"),
    [
        ({"branch": "race"}, {"branch": "race"}, "branch"),
        ({"branch": "race"}, {"branch": "race", "pull_request": 9}, "pull request"),
        ({"trigger": "pull_request"}, {"trigger": "pull_request"}, "pull request"),
        ({"dirty": True, "tree": sha("tree")}, {"dirty": True, "tree": sha("tree")}, "working tree"),
    ],
)
def test_a_change_is_known_by_its_number_its_branch_its_commit_or_its_tree(keeper, before, now, change):
    keeper.runs("ppp")
    keeper.runs("fp", commit=sha("race"), **before)
    judgement = keeper.judge(FAILING, commit=sha("race"), **now)
    assert told(judgement) == ("new", f"never failed on main in 3 runs, fails 2 of 3 on this {change}")


@sqlite_only
@pytest.mark.parametrize(
    ("origin", "more"), [({}, ""), (PULL_REQUEST, ", fails 1 of 1 on this pull request")]
)
def test_a_failure_is_no_part_of_its_own_record(keeper, origin, more):
    keeper.runs(SELDOM)
    assert told(keeper.judge(FAILING, **origin)) == ("known_flaky", f"flakes in 10% (3 of 30 runs){more}")


@sqlite_only
def test_a_flake_that_a_pull_request_makes_far_worse_is_not_excused_although_it_passes_at_times(keeper):
    keeper.quarantined("pf" + "p" * 40)
    excused = []
    for _ in range(5):
        excused.append(keeper.fail(**PULL_REQUEST)["excused"])
        keeper.runs("p", **PULL_REQUEST)
    assert (excused[:2], excused[-1]) == ([True, True], False)
    assert keeper.fail(**PULL_REQUEST | {"pull_request": 10, "commit": sha("other")})["excused"]


@sqlite_only
def test_what_a_pull_request_broke_and_mended_does_not_count_against_the_flake(keeper):
    keeper.quarantined(SELDOM)
    for number in range(6):
        keeper.fail(message=OTHER_WAY, **PULL_REQUEST | {"commit": sha(number)})
    keeper.runs("p", **PULL_REQUEST)
    assert keeper.fail(**PULL_REQUEST)["excused"]
